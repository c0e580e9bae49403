"""Run ESM-2 on all that the domain classifiers are built from, and keep the results in WORK.

The parts are ASTRAL's domains, shuffled decoys, ASTRAL's domains inside human proteins (copies)
and, for `TABLE_MODEL`, the segmentation of every human protein. Each finished chunk is one file, so
a rerun resumes. No label is used, apart from those behind the packaged segmenter and projection.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np

from foldsense.classifiers.base import DECOY_CODE, LabelledDomains
from foldsense.classifiers.embedding.model import load_packaged_model
from foldsense.classifiers.embedding.pooling import ProteinEmbedder, pool_residues, pool_spans
from foldsense.classifiers.embedding.projection import quantize_rows
from foldsense.classifiers.embedding.spans import compute_lengths
from foldsense.classifiers.embedding.training import generate_decoys
from foldsense.classifiers.human_domains import TABLE_MODEL
from foldsense.datasets.reference import load_reference
from foldsense.runtime import Runtime
from foldsense.storage.atomic import write_atomically
from recipes.directories import parse_arguments
from recipes.placements import load_human_placements
from recipes.scop import generate_shuffles, read_astral

SHUFFLE_SETS = {"training": (1000, 4), "test": (1000, 3)}
"""The count and the seed of the shuffles that are segmented as whole proteins."""
DOMAINS_PER_CHUNK, PROTEINS_PER_CHUNK = 1000, 250
STEPS_PER_STANDARD_DEVIATION = 4
"""Quantisation adds 0.5% to each feature's variance."""


def get_feature_directory(directories, model_type):
    return directories.work / "domain-features" / model_type


def select_copies(placements):
    """Return by accession, for each domain, its closest placement and one other at random."""
    rng, by_row, copies = np.random.default_rng(0), {}, {}
    for accession, protein_placements in placements.items():
        for placement in protein_placements:
            by_row.setdefault(placement.row, []).append((accession, placement))
    for _, candidates in sorted(by_row.items()):
        closest, *others = sorted(candidates, key=lambda pair: -pair[1].identity)
        for accession, placement in [closest, *(others and [others[rng.integers(len(others))]])]:
            copies.setdefault(accession, []).append(placement)
    return copies


def encode_features(features):
    if not len(features):
        return {}
    mean, step = features.mean(axis=0), features.std(axis=0) / STEPS_PER_STANDARD_DEVIATION + 1e-6
    levels = np.rint((features - mean) / step).clip(-127, 127).astype(np.int8)
    return {"feature_levels": levels, "feature_mean": mean, "feature_step": step}


def read_part(directories, model_type, part):
    """Return the concatenated arrays of one part's chunks, with `features` decoded."""
    paths = sorted(get_feature_directory(directories, model_type).glob(f"{part}-*.npz"))
    if not paths:
        raise SystemExit(f"{part} features are missing; run python -m recipes.domain_features")
    columns = {}
    for path in paths:
        arrays = dict(np.load(path))
        if "feature_levels" in arrays:
            levels, step, mean = (
                arrays.pop(f"feature_{key}") for key in ("levels", "step", "mean")
            )
            arrays["features"] = levels * step + mean
        for name, array in arrays.items():
            columns.setdefault(name, []).append(array)
    return {name: np.concatenate(arrays) for name, arrays in columns.items()}


@cache
def load_segmenter(model_type):
    return load_packaged_model(model_type).create_segmenter()


def embed_domains(model_type, runtime, sequences):
    """Return the pooled features of sequences that are embedded alone."""
    rows = ProteinEmbedder(model_type, runtime).map(sequences, lambda x, _: pool_residues(x))
    return encode_features(np.array(list(rows)))


def embed_shuffles(model_type, runtime, numbered_sequences):
    """Return a row for each shuffle as a whole, and for each span that the segmenter finds."""
    segmenter = load_segmenter(model_type)

    def pool_all_spans(residues, products):
        spans = np.vstack([[0, *[len(residues)] * 3], segmenter.segment_protein(products)])
        return spans, pool_spans(residues, spans)

    numbers, sequences = zip(*numbered_sequences, strict=True)
    embedder = ProteinEmbedder(model_type, runtime)
    spans, features = zip(
        *embedder.map(sequences, pool_all_spans, segmenter.input_matrix), strict=True
    )
    return encode_features(np.vstack(features)) | {
        "number": np.repeat(numbers, [len(rows) for rows in spans]),
        "is_whole": np.concatenate([np.arange(len(rows)) == 0 for rows in spans]),
        "length": compute_lengths(np.vstack(spans)),
    }


def embed_proteins(model_type, runtime, proteins):
    """Return the copies' features for (protein, placements) pairs, and `TABLE_MODEL`'s spans."""
    segmenter = load_segmenter(model_type) if model_type == TABLE_MODEL else None
    results = ProteinEmbedder(model_type, runtime).map(
        [protein.sequence for protein, _ in proteins],
        lambda residues, products: (residues, segmenter and segmenter.segment_protein(products)),
        segmenter and segmenter.input_matrix,
    )
    copies, copy_features, spans, span_features = [], [], [], []
    for (protein, placements), (residues, protein_spans) in zip(proteins, results, strict=True):
        for placement in placements:
            sequence = "".join(protein.sequence[start:stop] for start, stop in placement.segments)
            copies.append((protein.id, placement.row, placement.identity, sequence))
            copy_features.append(pool_residues(residues[placement.indices]))
        if segmenter:
            spans.append(protein_spans)
            span_features.append(pool_spans(residues, protein_spans))
    names = ("copy_accession", "copy_row", "copy_identity", "copy_sequence")
    arrays = encode_features(np.array(copy_features))
    arrays |= {
        name: np.array(column)
        for name, column in zip(names, zip(*copies, strict=True), strict=False)
    }
    if segmenter:
        projected = load_packaged_model(model_type).projection.project_features(
            np.vstack(span_features), compute_lengths(np.vstack(spans))
        )
        arrays |= {
            "accession": np.array([protein.id for protein, _ in proteins]),
            "span_count": np.array([len(rows) for rows in spans]),
            "span": np.vstack(spans).astype(np.uint16),
            "span_levels": quantize_rows(projected.vectors)[0],
            "span_shuffle_score": projected.shuffle_scores.astype(np.float16),
        }
    return arrays


def load_library_features(directories, model_type):
    """Return the library's rows, their features, and each row's protein (empty unless a copy)."""
    astral = read_astral(directories)
    alone = read_part(directories, model_type, "domains")
    shuffles = read_part(directories, model_type, "training-shuffles")
    proteins = read_part(directories, model_type, "proteins")
    parents = astral.select_rows(proteins["copy_row"])
    copies = LabelledDomains(parents.ids, tuple(proteins["copy_sequence"].tolist()), parents.codes)
    # Only the length of a segmented shuffle is needed. The spans of one shuffle are one family.
    segmented_decoys = LabelledDomains(
        tuple(f"shuffle{number}" for number in shuffles["number"]),
        tuple("X" * length for length in shuffles["length"]),
        tuple(f"{DECOY_CODE}.s{number}" for number in shuffles["number"]),
    )
    domains = astral + generate_decoys(astral) + segmented_decoys + copies
    features = np.vstack([part["features"] for part in (alone, shuffles, proteins)])
    accessions = np.append([""] * (len(domains) - len(copies)), proteins["copy_accession"])
    return domains, features, accessions


def list_tasks(directories, model_types):
    """Return (function, model type, inputs, output path) for each chunk. The proteome is last."""
    astral = read_astral(directories)
    copies = select_copies(load_human_placements(directories, astral))
    proteins = [(protein, copies.get(protein.id, [])) for protein in load_reference()]
    proteins.sort(key=lambda pair: not pair[1])
    parts = []
    for model_type in model_types:
        sequences = (astral + generate_decoys(astral)).sequences
        parts.append((embed_domains, model_type, "domains", sequences, DOMAINS_PER_CHUNK))
        for name, (count, seed) in SHUFFLE_SETS.items():
            shuffles = list(enumerate(generate_shuffles(astral, count, seed)))
            parts.append((embed_shuffles, model_type, f"{name}-shuffles", shuffles, count // 2))
    for model_type in sorted(model_types, reverse=True):
        inputs = proteins if model_type == TABLE_MODEL else proteins[: len(copies)]
        parts.append((embed_proteins, model_type, "proteins", inputs, PROTEINS_PER_CHUNK))
    return [
        (
            function,
            model_type,
            inputs[start : start + size],
            get_feature_directory(directories, model_type) / f"{part}-{start:05}.npz",
        )
        for function, model_type, part, inputs, size in parts
        for start in range(0, len(inputs), size)
    ]


def run_task(runtime, function, model_type, inputs, path):
    arrays = function(model_type, runtime, inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, **arrays)
    print(f"{model_type} {path.name}", flush=True)


def main(directories, model_types, is_proteins_only, device, process_count, thread_count):
    tasks = [task for task in list_tasks(directories, model_types) if not task[-1].exists()]
    tasks = [task for task in tasks if task[0] is embed_proteins or not is_proteins_only]
    runtime = Runtime(thread_count, device=device)
    with ProcessPoolExecutor(process_count, get_context("spawn")) as pool:
        for future in [pool.submit(run_task, runtime, *task) for task in tasks]:
            future.result()


if __name__ == "__main__":
    options = {
        "model_types": {"nargs": "*", "default": ["accurate", "fast"], "help": "Default: both."},
        "--proteins-only": {"action": "store_true", "help": "Enough for the human domain table."},
        "--device": {"default": "auto"},
        "--processes": {"type": int, "default": 1, "help": "Use several with a GPU."},
        "--threads": {"type": int, "help": "Per process."},
    }
    main(*parse_arguments(__doc__, **options))
