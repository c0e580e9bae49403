"""Train a variant model on the user's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from foldsense.api.labelled_variants import read_label_table
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.errors import InputError
from foldsense.evidence.provider import EvidenceOptions, EvidenceProvider
from foldsense.formats.text import Source
from foldsense.inputs.arguments import open_resolver
from foldsense.inputs.options import InputOptions
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.numerics.metrics import compute_auc
from foldsense.predictors.base import LabelledVariants
from foldsense.predictors.registry import (
    SVM_TYPES,
    check_predictor_type,
    cross_validate,
    load_predictor,
    train_predictor_model,
)
from foldsense.runtime import Device, Runtime, log
from foldsense.storage.models import StoredModel, check_output_directory, open_model, save_model


def train_predictor(
    labels: Source | pl.DataFrame,
    output: Source,
    *,
    model: str = DEFAULT_PREDICTOR,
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
    fetch: bool = False,
    threads: int | None = None,
    device: Device = "auto",
    offline: bool = False,
) -> StoredModel:
    """Train a variant model on `labels` alone, and save it in a new directory.

    Other keywords are as in `predict`.

    Args:
        labels: Any table that `predict` reads, with a `label` column.
        output: The model directory to create.
        model: The model type: `accurate`, `fast`, `svm-3d` or `svm-seq`.
        paper_recipe: Train an SVM only on gapless, identical chains of 40 residues or more.
        store: A directory that keeps ESM-2's results, so that a rerun resumes.

    Returns:
        The model. Its `card` has its `out_of_fold_auc`, and the `packaged_auc` of the packaged
        model of that type on the same variants. An AUC that cannot be computed is None.
    """
    check_predictor_type(model, paper_recipe=paper_recipe)
    check_output_directory(Path(output))
    runtime = Runtime(threads, offline, device)
    evidence = EvidenceProvider(EvidenceOptions(structure, chain, msa, homologs, go), runtime)
    resolver = open_resolver(sequence, runtime, fetch=fetch)
    input_options = InputOptions(assembly=assembly, columns=columns, sheet=sheet)
    table = read_label_table(labels, resolver, input_options, runtime, for_training=True)
    labelled = table.labelled
    trained = train_predictor_model(
        model, labelled, evidence, runtime, store, paper_recipe=paper_recipe
    )

    packaged = load_predictor(open_model(model, "predictor"), runtime)
    packaged_scores = packaged.score(labelled.groups, evidence, reasons=False)["score"]
    if model in SVM_TYPES:
        trained_auc = _cross_validate_auc(model, labelled, evidence, runtime, paper_recipe)
    else:
        trained_auc = trained.card["out_of_fold_auc"]
    packaged_auc = _compute_scored_auc(labelled, packaged_scores)

    data_name = Path(labels).name if isinstance(labels, str | Path) else "LABELS"
    options = {"sequence": sequence, **vars(evidence.options)}
    words = ["foldsense train predictor", data_name, "--model", model, "-o DIR"]
    words += [f"--{name} {name.upper()}" for name, value in options.items() if value is not None]
    card = {
        "out_of_fold_auc": trained_auc,
        "packaged_auc": packaged_auc,
        "data": data_name,
        "command": " ".join(words + ["--paper-recipe"] * paper_recipe),
    }
    trained = replace(trained, card={**trained.card, **card})
    save_model(trained, Path(output))
    _log_comparison(model, trained_auc, packaged_auc, packaged_scores.count())
    return trained


def _cross_validate_auc(
    model_type: str,
    labelled: LabelledVariants,
    evidence: EvidenceProvider,
    runtime: Runtime,
    paper_recipe: bool,
) -> float | None:
    if len(np.unique(labelled.fold)) < 2:
        return None
    try:
        rows = cross_validate(model_type, labelled, evidence, runtime, paper_recipe=paper_recipe)
    except InputError:  # Without one of the folds, too few labels are left to train on.
        return None
    return _compute_scored_auc(labelled, rows["score"])


def _compute_scored_auc(labelled: LabelledVariants, scores: pl.Series) -> float | None:
    is_scored = scores.is_not_null().to_numpy()
    auc = compute_auc(labelled.label[is_scored], scores.to_numpy()[is_scored])
    return None if np.isnan(auc) else round(auc, 4)


def _log_comparison(
    model_type: str, trained_auc: float | None, packaged_auc: float | None, variant_count: int
) -> None:
    packaged = "not computable" if packaged_auc is None else f"{packaged_auc:.3f}"
    comparison = (
        f"the packaged {model_type} model has {packaged} on the same {variant_count:,} variants"
    )
    if trained_auc is None:
        log.warning(
            "The new model has no out-of-fold AUC, because its labels are on too few homology "
            "clusters; %s",
            comparison,
        )
    elif packaged_auc is not None and trained_auc < packaged_auc:
        log.warning(
            "The new model is worse: its out-of-fold AUC is %.3f, and %s", trained_auc, comparison
        )
    else:
        log.info("The new model's out-of-fold AUC is %.3f, and %s", trained_auc, comparison)
