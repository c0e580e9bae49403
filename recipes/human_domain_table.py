"""Build the packaged table of human domains, without running ESM-2.

The table holds MMseqs2's alignments of the library, the seed index's matches, and a second search
with the human domains that the first one placed as its queries (intermediates). The segmented spans
are named by the packaged library of `TABLE_MODEL`, and merged with those. The spans and their
vectors are read from `recipes/data/human_spans.npz`. That file is rewritten if WORK has the output
of `recipes.domain_features`.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from foldsense.classifiers.embedding.classifier import EmbeddingClassifier, create_domains
from foldsense.classifiers.embedding.confidence import fit_calibration
from foldsense.classifiers.embedding.merging import merge_domains
from foldsense.classifiers.embedding.model import load_packaged_model
from foldsense.classifiers.embedding.projection import ProjectedSpans
from foldsense.classifiers.embedding.sequence_matches import create_hit
from foldsense.classifiers.embedding.spans import compute_lengths
from foldsense.classifiers.embedding.training import compare_codes
from foldsense.classifiers.human_domains import TABLE_MODEL, TABLE_PATH, build_table
from foldsense.datasets.reference import load_reference
from foldsense.numerics.logistic import sigmoid
from foldsense.runtime import Runtime
from recipes.directories import parse_arguments
from recipes.domain_features import get_feature_directory, read_part
from recipes.placements import (
    MIN_COVERAGE,
    load_hits,
    load_human_placements,
    search_reference,
    select_placements,
)
from recipes.scop import read_library_domains

SPANS_PATH = Path(__file__).parent / "data" / "human_spans.npz"
SPAN_KEYS = ("accession", "span_count", "span", "span_levels", "span_shuffle_score")
CALIBRATION_FRACTION, BATCH_SIZE, ROW_GROUP_SIZE = 0.2, 500, 8192
MAX_INTERMEDIATE_IDENTITY, INTERMEDIATES_PER_DOMAIN = 0.7, 12
MAX_RANK, MIN_RUNNER_UP_CONFIDENCE = 5, 0.05
"""Less probable runners-up would be three quarters of the table."""


def hash_arrays(arrays):
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()


def compute_span_dependencies(model, accessions):
    """Identify the projection and the sequences that stored spans are valid for."""
    sequences = " ".join(load_reference().get_protein(a).sequence for a in accessions)
    return hash_arrays([*model.projection.to_arrays().values(), np.bytes_(sequences)])


def compute_table_dependencies(model):
    """Identify the library and the reference that the table is valid for."""
    arrays = [*model.library.to_arrays().values(), model.coefficients, model.matcher.coefficients]
    return hash_arrays([*arrays, np.bytes_(" ".join(load_reference().get_sequences()))])


def load_spans(directories, model):
    """Return the arrays of `SPANS_PATH`, after storing there any spans that are in WORK."""
    accessions = sorted(protein.id for protein in load_reference())
    dependencies = compute_span_dependencies(model, accessions)
    if get_feature_directory(directories, model.model_type).exists():
        part = read_part(directories, model.model_type, "proteins")
        if sorted(part["accession"].tolist()) == accessions:
            arrays = {key: part[key] for key in SPAN_KEYS}
            np.savez_compressed(SPANS_PATH, **arrays, dependencies=dependencies)
    arrays = dict(np.load(SPANS_PATH))
    if arrays["dependencies"] != dependencies:
        raise SystemExit(
            f"{SPANS_PATH} is for another reference or projection; "
            f"run python -m recipes.domain_features DATA WORK {model.model_type}"
        )
    return arrays


def name_spans(classifier, arrays):
    """Return each protein's domains by the embedding alone."""
    spans = arrays["span"].astype(np.intp)
    shuffle_scores = arrays["span_shuffle_score"].astype(np.float32)
    projected = ProjectedSpans(arrays["span_levels"], shuffle_scores, compute_lengths(spans))
    predictions = []
    for start in range(0, len(spans), BATCH_SIZE):
        batch = projected.select_rows(slice(start, start + BATCH_SIZE))
        predictions += classifier.predict_superfamilies(batch, MAX_RANK)
    domains = iter(create_domains(spans, predictions))
    return {
        accession: [next(domains) for _ in range(count)]
        for accession, count in zip(arrays["accession"].tolist(), arrays["span_count"], strict=True)
    }


def compute_alignment_features(placement):
    return np.array([2, 2 * np.log(placement.bits / 50), 4 * (placement.identity - 0.3)])


def calibrate_alignments(directories, astral, sources):
    """Fit the confidence of placing `sources`, on a sample of ASTRAL whose ids are held out."""
    targets = astral.select_rows(
        np.random.default_rng(0).random(len(astral)) < CALIBRATION_FRACTION
    )
    sources = sources.select_rows(~np.isin(sources.ids, targets.ids))
    hits = load_hits(
        directories, sources, {f"t{row}": s for row, s in enumerate(targets.sequences)}
    )
    pairs = [
        (int(t[1:]), p) for t, placements in select_placements(hits).items() for p in placements
    ]
    is_correct = compare_codes(
        [sources.codes[placement.row] for _, placement in pairs],
        [targets.codes[row] for row, _ in pairs],
    )
    print(f"{is_correct[:, 2].sum():,} of {len(pairs):,} held-out placements are correct")
    features = np.reshape([compute_alignment_features(p) for _, p in pairs], (-1, 3))
    return fit_calibration(features, is_correct, np.ones(len(pairs)))


def list_intermediates(astral, placements):
    """Return placed human domains that differ from their library domain, with its id and code."""
    records = [
        (placement.row, "X".join(sequence[slice(*segment)] for segment in placement.segments))
        for accession, protein_placements in placements.items()
        for sequence in [load_reference().get_protein(accession).sequence]
        for placement in protein_placements
        if placement.identity < MAX_INTERMEDIATE_IDENTITY
        and len(placement.indices) >= MIN_COVERAGE * astral.lengths[placement.row]
    ]
    table = pl.DataFrame(records, {"row": pl.Int64, "sequence": pl.String}, orient="row")
    table = table.sample(fraction=1, shuffle=True, seed=0)
    table = table.group_by("row", maintain_order=True).head(INTERMEDIATES_PER_DOMAIN)
    return replace(astral.select_rows(table["row"].to_numpy()), sequences=tuple(table["sequence"]))


def create_alignment_hits(directories, astral, sources, placements):
    """Return by accession the hits of the `placements` of `sources`: ASTRAL or intermediates."""
    coefficients = calibrate_alignments(directories, astral, sources)
    return {
        accession: [
            create_hit(
                placement.segments,
                sources.ids[placement.row],
                sources.codes[placement.row],
                placement.identity if sources is astral else None,
                1.0,
                sigmoid(compute_alignment_features(placement) @ coefficients),
            )
            for placement in protein_placements
        ]
        for accession, protein_placements in placements.items()
    }


def drop_runners_up(domain):
    """Return `domain` without the runners-up below `MIN_RUNNER_UP_CONFIDENCE`."""
    best, *others = domain.predictions
    retained = (other for other in others if other.confidences[2] >= MIN_RUNNER_UP_CONFIDENCE)
    return replace(domain, predictions=(best, *retained))


def main(directories):
    model = load_packaged_model(TABLE_MODEL)
    astral = read_library_domains(directories, model.library)
    classifier = EmbeddingClassifier(model, Runtime())
    embedded = name_spans(classifier, load_spans(directories, model))
    placements = load_human_placements(directories, astral)
    intermediates = list_intermediates(astral, placements)
    indirect_placements = select_placements(search_reference(directories, intermediates))
    direct_hits = create_alignment_hits(directories, astral, astral, placements)
    indirect_hits = create_alignment_hits(directories, astral, intermediates, indirect_placements)
    domains = {}
    for protein in load_reference():
        # An alignment gives better boundaries than the index, so the index's hits rank after it.
        index_hits = [h._replace(is_close=False) for h in classifier.find_hits(protein.sequence)]
        hits = direct_hits.get(protein.id, []) + index_hits + indirect_hits.get(protein.id, [])
        merged = merge_domains(hits, embedded[protein.id], len(protein.sequence))
        domains[protein.id] = list(map(drop_runners_up, merged))
    build_table(domains).write_parquet(
        TABLE_PATH,
        compression_level=19,
        row_group_size=ROW_GROUP_SIZE,
        metadata={"dependencies": compute_table_dependencies(model)},
    )
    best = [d.predictions[0] for protein_domains in domains.values() for d in protein_domains]
    methods = [p.method for p in best if p.confidences[2] >= model.min_confidence]
    print(f"{len(methods):,} domains have a superfamily, {methods.count('sequence'):,} by sequence")


if __name__ == "__main__":
    main(*parse_arguments(__doc__))
