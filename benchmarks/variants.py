"""Compare a packaged predictor with its peers, through `foldsense.predict`.

Each score comes from the fold model that never saw its protein's homology cluster. `--evidence`
adds what structures and the sample alignments change, and `--test-only` the independent test sets.
"""

import numpy as np
import polars as pl

import foldsense
from benchmarks.reporting import format_mean_with_interval, format_with_interval, print_table
from foldsense.datasets.reference import load_reference
from foldsense.evidence.conservation import load_conservation, unpack_conservation
from foldsense.numerics.logistic import sigmoid
from foldsense.numerics.metrics import (
    compute_auc,
    compute_calibration_error,
    compute_per_protein_auc,
    compute_spearman,
)
from foldsense.predictors.network.acmg import POINTS_BY_BAND, compute_within_gene_weights
from foldsense.predictors.network.fold_model import STEPS
from foldsense.storage.models import open_model
from recipes.directories import MODEL_TYPE_ARGUMENT, parse_arguments
from recipes.labels import KEY, add_clusters, read_merged_labels, read_table

ALIGNED_GENES = {"P53": "P04637", "PTEN": "P60484", "SCN5A": "Q14524"}


def predict_rows(rows, model_type, **options):
    """Return `rows` with the predictor's columns, each of which must have a score."""
    names = rows.select(pl.format("{}:{}{}{}", "accession", "wt", "position", "mut")).to_series()
    answers = foldsense.predict(names.to_list(), model=model_type, **options)
    assert (answers["status"] == "ok").all(), answers.filter(pl.col("status") != "ok")
    columns = answers.select("score", "acmg_points", "likelihood_ratio", "^from_.*$")
    return add_clusters(rows).hstack(columns)


def get_arrays(rows, *names):
    return [rows[name].to_numpy() for name in names]


def count_mammals(rows):
    """Return the number of mammals that cover each row's position."""
    accessions, protein_index = np.unique(rows["accession"].to_numpy(), return_inverse=True)
    proteins = [load_reference().get_protein(accession) for accession in accessions]
    offsets = np.cumsum([0, *(len(protein.sequence) for protein in proteins)])
    packed = load_conservation(proteins, [None] * len(proteins))
    index = offsets[protein_index] + rows["position"].to_numpy() - 1
    return unpack_conservation(packed, index).mammals.depth


def print_comparison(title, rows, model_type, peers):
    """Print both AUCs of the model and of each peer, and their difference, on the same rows."""
    rows = rows.drop_nulls(["label", *peers])
    label, protein, cluster, score = get_arrays(rows, "label", "accession", "cluster", "score")
    protein = np.unique(protein, return_inverse=True)[1]

    def build_auc_function(values):
        return lambda drawn: compute_auc(label[drawn], values[drawn])

    pooled_auc = build_auc_function(score)
    aucs, first_rows = compute_per_protein_auc(label, score, protein)
    within = format_mean_with_interval(aucs, cluster[first_rows])
    lines = [(model_type, format_with_interval(pooled_auc, cluster), within)]
    for name, sign in peers.items():
        peer_score = sign * rows[name].to_numpy()
        peer_auc = build_auc_function(peer_score)
        peer_aucs = compute_per_protein_auc(label, peer_score, protein)[0]
        pooled_difference = format_with_interval(
            lambda drawn, peer_auc=peer_auc: pooled_auc(drawn) - peer_auc(drawn), cluster
        )
        difference = format_mean_with_interval(aucs - peer_aucs, cluster[first_rows])
        lines.append((name, peer_auc(slice(None)), peer_aucs.mean()))
        lines.append(("Difference", pooled_difference, difference))
    title = f"{title}: {len(rows):,} rows, {label.mean():.0%} pathogenic"
    title += f", calibration error {compute_calibration_error(label, score):.3f}"
    print_table(title, ["Method", "Pooled AUC", f"Per-protein AUC ({len(aucs)})"], lines)


def print_ablation(title, rows, base_rate):
    """Print the metrics of the score after each kind of evidence is added."""
    label, protein = get_arrays(rows, "label", "accession")
    protein = np.unique(protein, return_inverse=True)[1]
    changes = rows.select(f"from_{step}" for step in STEPS).fill_null(0).to_numpy()
    scores = sigmoid(np.log(base_rate / (1 - base_rate)) + changes.cumsum(axis=1))
    steps = {"likelihood ratio": -rows["likelihood_ratio"].to_numpy()}
    lines = []
    for name, score in (steps | dict(zip(STEPS, scores.T, strict=True))).items():
        aucs = compute_auc(label, score), compute_per_protein_auc(label, score, protein)[0].mean()
        calibration = (
            (compute_calibration_error(label, score), score.mean()) if name in STEPS else ("", "")
        )
        lines.append((name, *(f"{auc:.4f}" for auc in aucs), *calibration))
    headings = ["Evidence", "Pooled AUC", "Per-protein AUC", "Calibration error", "Mean score"]
    print_table(f"{title}: {len(rows):,} rows, {label.mean():.1%} pathogenic", headings, lines)


def print_likelihood_ratios(rows, thresholds):
    """Print each band's likelihood ratio over all genes, and within genes (Mantel-Haenszel)."""
    label, protein, cluster, points = get_arrays(
        rows, "label", "accession", "cluster", "acmg_points"
    )

    def format_ratio(band_points, weight):
        side, weight_in_band = int(band_points > 0), weight * (points == band_points)

        def compute_ratio(drawn):
            in_band, total = (np.bincount(label[drawn], w[drawn]) for w in (weight_in_band, weight))
            return (in_band / total)[side] / max((in_band / total)[1 - side], 1e-9)

        return format_with_interval(compute_ratio, cluster)

    weights = np.ones(len(label)), compute_within_gene_weights(label, protein)
    lines = [
        (POINTS_BY_BAND[band], threshold, *(format_ratio(POINTS_BY_BAND[band], w) for w in weights))
        for band, threshold in thresholds.items()
    ]
    print_table("Likelihood ratios", ["Points", "Threshold", "All genes", "Within genes"], lines)


def print_alignment_effects(directories, model_type):
    """Print what each sample alignment does to the AUC and the pathogenic labels' mean score."""
    labels, lines = read_merged_labels(directories.data), []
    for name, accession in ALIGNED_GENES.items():
        rows = labels.filter(accession=accession)
        (path,) = (directories.data / "samples" / "msa").glob(f"{name}_*")
        label = rows["label"].to_numpy()
        scores = [predict_rows(rows, model_type, msa=m)["score"].to_numpy() for m in (None, path)]
        aucs = [f"{compute_auc(label, score):.4f}" for score in scores]
        means = [score[label == 1].mean() for score in scores]
        lines.append((name, int(label.sum()), int((1 - label).sum()), *aucs, *means))
    headings = ["Protein", "Pathogenic", "Benign", "AUC", "With --msa", "Mean", "With --msa"]
    print_table("Sample alignments", headings, lines)


def print_test_sets(directories, model_type):
    for name, peers in (
        ("clinvar_2026_new", {"AlphaMissense": 1}),
        ("grimm2015", {"PolyPhen2": 1, "SIFT": -1}),
    ):
        rows = predict_rows(read_table(directories.data, name), model_type)
        print_comparison(name, rows, model_type, peers)
    rows = predict_rows(
        read_table(directories.data, "dms").rename({"score": "fitness"}), model_type
    )
    assays = [
        get_arrays(assay, "fitness", "score", "likelihood_ratio")
        for assay in rows.partition_by("assay")
    ]
    own = np.array([-compute_spearman(fitness, score) for fitness, score, _ in assays])
    baseline = np.array([compute_spearman(fitness, ratio) for fitness, _, ratio in assays])
    values = {model_type: own, "Likelihood ratio": baseline, "Difference": own - baseline}
    lines = [(name, format_mean_with_interval(v, np.arange(len(v)))) for name, v in values.items()]
    print_table(f"{len(assays)} deep mutational scans", ["Method", "Mean Spearman"], lines)


def main(directories, model_type, with_evidence, with_test_sets):
    settings, peers = open_model(model_type, "predictor").settings, {"AlphaMissense": 1}
    labels = read_table(directories.data, "clinvar_2023").drop_nulls("label").sort(KEY)
    rows = predict_rows(labels, model_type)
    is_covered = pl.Series(count_mammals(rows) > 0)
    print_comparison("clinvar_2023", rows, model_type, peers)
    print_comparison("Covered by mammals", rows.filter(is_covered), model_type, peers)
    print_comparison("Not covered by mammals", rows.filter(~is_covered), model_type, peers)
    print_ablation("All rows", rows, settings["base_rate"])
    print_likelihood_ratios(rows, settings["acmg_thresholds"])
    if with_evidence:
        print_alignment_effects(directories, model_type)
        rows = predict_rows(
            labels, model_type, structure=directories.extract_chains("experimental")
        )
        print_ablation("With a structure", rows.drop_nulls("from_structure"), settings["base_rate"])
    if with_test_sets:
        print_test_sets(directories, model_type)


if __name__ == "__main__":
    flags = {name: {"action": "store_true"} for name in ("--evidence", "--test-only")}
    main(*parse_arguments(__doc__, model_type=MODEL_TYPE_ARGUMENT, **flags))
