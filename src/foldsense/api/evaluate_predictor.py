"""Evaluate a variant model on labelled data, or cross-validate a model type."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldsense.api.calls import record_call
from foldsense.api.labelled_variants import LabelTable, assign_folds, read_label_table
from foldsense.api.reports import Report
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.errors import InputError, UsageError
from foldsense.evidence.provider import EvidenceOptions, EvidenceProvider
from foldsense.formats.text import Source
from foldsense.inputs.arguments import open_resolver
from foldsense.inputs.options import InputOptions
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.numerics.comparison import build_accuracy_tables, summarise_comparison
from foldsense.numerics.metrics import compute_auc
from foldsense.numerics.summary import Evaluation, summarise_scores
from foldsense.pipeline.scoring import Scorer
from foldsense.predictors.base import compute_reliability_index
from foldsense.predictors.registry import check_predictor_type, cross_validate
from foldsense.predictors.svm.features import SVM_3D, SVM_SEQ
from foldsense.runtime import Device, Runtime, log


@record_call
def evaluate_predictor(
    labels: Source | pl.DataFrame,
    *,
    model: Source = DEFAULT_PREDICTOR,
    folds: int | None = None,
    compare: str | Sequence[str] = (),
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    chain: str | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    go: str | Sequence[str] | None = None,
    columns: str | Mapping[str, str] | None = None,
    sheet: str | None = None,
    assembly: str | None = None,
    paper_recipe: bool = False,
    store: Source | None = None,
    report: Source | None = None,
    fetch: bool = False,
    threads: int | None = None,
    device: Device = "auto",
    offline: bool = False,
) -> Evaluation:
    """Score labelled variants, and compute metrics with 95% intervals over homology clusters.

    `svm-3d` is always compared with `svm-seq`, as in Capriotti and Altman's Tables 1 and 2. Other
    keywords are as in `predict` and `train_predictor`.

    Args:
        labels: Any table that `predict` reads, with a `label` column.
        model: A packaged model or a model directory. With `folds`, a model type.
        folds: Cross-validate: score each variant by a model trained without its cluster.
        compare: Columns of `labels` that hold other methods' scores, where higher is more
            pathogenic. Every metric is then computed on the variants that have all the scores.

    Returns:
        The metrics in `summary`, Tables 1 and 2 in `tables`, and each variant's score in `rows`.
    """
    report_files, runtime = Report(report), Runtime(threads, offline, device)
    evidence = EvidenceProvider(EvidenceOptions(structure, chain, msa, homologs, go), runtime)
    resolver = open_resolver(sequence, runtime, fetch=fetch)
    if folds is None:
        if paper_recipe or store:
            raise UsageError("--paper-recipe and --store are for training, so they need --folds")
        scorer = Scorer(model, resolver, evidence, runtime)
        model_type, name = scorer.model.model_type, scorer.model.version
    else:
        model_type, name = str(model), f"{model}, in {folds} folds"
        check_predictor_type(model_type, paper_recipe=paper_recipe)
        if folds < 2:
            raise UsageError(f"folds must be at least 2, got {folds}")
    table = read_label_table(
        labels,
        resolver,
        InputOptions(assembly=assembly, columns=columns, sheet=sheet),
        runtime,
        for_training=folds is not None,
        score_columns=[compare] if isinstance(compare, str) else compare,
    )

    if folds is None:
        labelled = table.labelled
        scores = scorer.score_groups(labelled.groups, reasons=False).select(
            "status", "score", "reason"
        )
    else:
        labelled = assign_folds(table.labelled, folds)
        scores = cross_validate(
            model_type, labelled, evidence, runtime, store, paper_recipe=paper_recipe
        ).with_columns(fold=labelled.fold)
    is_scored = scores["score"].is_not_null().to_numpy()
    if not is_scored.any():
        raise InputError(f"no variant could be scored: {scores['reason'][0]}")

    other_scores = dict(table.scores)
    if model_type == SVM_3D:
        subset = labelled.take(is_scored)
        if folds is None:
            baseline = Scorer(SVM_SEQ, resolver, evidence, runtime).score_groups(subset.groups)
        else:
            baseline = cross_validate(SVM_SEQ, subset, evidence, runtime, paper_recipe=paper_recipe)
        other_scores[SVM_SEQ] = np.full(len(is_scored), np.nan)
        other_scores[SVM_SEQ][is_scored] = baseline["score"].to_numpy()

    result = _build_evaluation(name, model_type, table, scores.drop("reason"), other_scores)
    if report_files.page:
        from foldsense.report.evaluation import build_predictor_page

        options = [f"--{option}" for option, value in vars(evidence.options).items() if value]
        page = build_predictor_page(result, ", ".join(["the model's default", *options]))
        report_files.write_page(page, name)
    return result


def _build_evaluation(
    name: str,
    model_type: str,
    table: LabelTable,
    scores: pl.DataFrame,
    other_scores: Mapping[str, NDArray[np.float64]],
) -> Evaluation:
    """Compute the metrics on the variants that have a value in `scores` and in `other_scores`."""
    labelled, score = table.labelled, scores["score"].to_numpy()
    reliability = pl.Series(compute_reliability_index(np.nan_to_num(score)))
    rows = table.names.hstack(scores).with_columns(
        reliability=pl.when(pl.col("score").is_not_null()).then(reliability),
        label=labelled.label,
        cluster=labelled.cluster,
    )
    other_scores = {
        f"input_{column}" if column in rows.columns else column: values
        for column, values in other_scores.items()
    }
    rows = rows.with_columns(
        pl.Series(column, values, nan_to_null=True) for column, values in other_scores.items()
    )

    is_used = ~np.isnan([score, *other_scores.values()]).any(axis=0)
    if not is_used.any():
        raise InputError(f"no scored variant has a value for {' and '.join(other_scores)}")
    if not is_used.all():
        log.info("Evaluating the %d of %d variants that have every score", is_used.sum(), len(rows))
    label, score, protein, cluster = (
        column[is_used] for column in (labelled.label, score, labelled.protein, labelled.cluster)
    )
    summaries, probabilities = [summarise_scores(label, score, protein, cluster)], {}
    for column, values in other_scores.items():
        values = values[is_used]
        summaries.append(summarise_comparison(column, label, score, values, protein, cluster))
        if compute_auc(label, values) < 0.5:
            log.warning("%s has an AUC under 0.5; negate it if lower means more pathogenic", column)
        if values.min() >= 0 and values.max() <= 1:  # Other scales have no threshold at 0.5.
            probabilities[column] = values
    tables = build_accuracy_tables(label, model_type, score, probabilities)
    return Evaluation(name, pl.concat(summaries), rows, tuple(other_scores), tables)
