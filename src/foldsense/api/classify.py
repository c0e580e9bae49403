"""Find the domains of proteins, and their SCOP superfamilies."""

import re
from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from foldsense.api.calls import record_call
from foldsense.api.reports import Report
from foldsense.classifiers.base import Classifier
from foldsense.classifiers.registry import load_classifier
from foldsense.datasets.scop_names import load_scope_names
from foldsense.errors import UsageError
from foldsense.formats.text import Source
from foldsense.inputs.arguments import open_resolver
from foldsense.inputs.sequence_values import SequenceSource, convert_sequences
from foldsense.pipeline.classify import DomainResult, QueryReader, classify_queries
from foldsense.runtime import Device, Runtime, log
from foldsense.storage.models import open_model

MAX_TOP = 100

_REPORT_TOP = 4
"""The HTML report shows this many predictions per domain, whatever `top` is."""
_SCOPE_CODE = re.compile(r"[a-l]\.\d+\.\d+")


@record_call
def classify(
    proteins: SequenceSource,
    *more: SequenceSource,
    model: Source = "accurate",
    whole: bool = False,
    min_confidence: float | None = None,
    top: int = 1,
    live: bool = False,
    sequence: SequenceSource | None = None,
    chain: str | None = None,
    report: Source | None = None,
    plot: Source | None = None,
    fetch: bool = False,
    threads: int | None = None,
    offline: bool = False,
    device: Device = "auto",
) -> pl.DataFrame:
    """Find the domains of proteins, and their SCOP superfamilies.

    Other keywords are as in `predict`.

    Args:
        proteins: Genes, accessions, FASTA files, gene lists, structure files, sequences, a dict
            of sequences or Biopython records. `accurate` and `fast` classify a structure by its
            sequence, and do not use its coordinates.
        *more: Further items like those of `proteins`.
        model: `accurate`, `fast`, `single-mcs`, `hierarchical-mcs` or a model directory.
        whole: Take each record as one domain, instead of segmenting it.
        min_confidence: Below this, a prediction falls back to the fold, then the class. 0 always
            gives the best superfamily, and None selects the model's default.
        top: The number of superfamilies to list per domain.
        live: Run `model` on human proteins too. By default their domains are read from a packaged
            table, in which those without a sequence match are from `fast`.
        chain: The only chain of a structure to classify.
        plot: A `.png`, `.svg` or `.pdf` file in which to draw the domains.
        fetch: Download accessions that are not in the human reference, and PDB ids.

    Returns:
        One row per domain and prediction, in input order. A record without a domain has one row,
        whose `status` and `reason` give the cause.
    """
    results = stream_classify(
        [proteins, *more], model=model, whole=whole, min_confidence=min_confidence,
        top=top, live=live, sequence=sequence, chain=chain, report=report, plot=plot, fetch=fetch,
        threads=threads, offline=offline, device=device,
    )  # fmt: skip
    return pl.concat(result.rows for result in results)


@record_call
def stream_classify(
    proteins: SequenceSource,
    *,
    model: Source = "accurate",
    whole: bool = False,
    min_confidence: float | None = None,
    top: int = 1,
    live: bool = False,
    sequence: SequenceSource | None = None,
    chain: str | None = None,
    report: Source | None = None,
    plot: Source | None = None,
    fetch: bool = False,
    threads: int | None = None,
    offline: bool = False,
    device: Device = "auto",
) -> Iterator[DomainResult]:
    """Yield the rows of `classify` in one or more batches of bounded size and the same columns.

    `report` and `plot` are written after the last batch has been consumed.
    """
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise UsageError(f"min_confidence must be between 0 and 1, got {min_confidence}")
    if not 1 <= top <= MAX_TOP:
        raise UsageError(f"top must be between 1 and {MAX_TOP}, got {top}")
    report_files, runtime = Report(report, plot), Runtime(threads, offline, device)
    stored = open_model(model, "classifier")
    classifier = load_classifier(stored, runtime, live=live)
    resolver = open_resolver(sequence, runtime, fetch=fetch)
    arguments = list(convert_sequences(proteins, accepts_names=True))
    queries = QueryReader(arguments, resolver, chain, fetch=fetch, offline=offline)
    if classifier.notice:
        log.warning("%s", classifier.notice)
    names = _load_names(classifier, runtime)
    batches = classify_queries(
        classifier,
        queries,
        names,
        whole=whole,
        top=max(top, _REPORT_TOP if report_files.page else 1),
        min_confidence=classifier.min_confidence if min_confidence is None else min_confidence,
    )
    return (
        DomainResult(rows.filter(pl.col("rank").fill_null(1) <= top), stored.version)
        for rows in _write_report_after(batches, report_files, names, classifier, stored.version)
    )


def _load_names(classifier: Classifier, runtime: Runtime) -> Mapping[str, str]:
    """Return the model's own names, and SCOPe's if its codes are SCOPe's."""
    if not all(map(_SCOPE_CODE.fullmatch, classifier.superfamilies)):
        return classifier.names
    names = load_scope_names(offline=runtime.offline)
    if not names:
        log.info("SCOPe's names are missing; `foldsense data download scope-names` adds them")
    return {**names, **classifier.names}


def _write_report_after(
    batches: Iterable[pl.DataFrame],
    report: Report,
    names: Mapping[str, str],
    classifier: Classifier,
    model_version: str,
) -> Iterator[pl.DataFrame]:
    buffer: list[pl.DataFrame] = []
    yield from report.buffer_batches(batches, buffer, len)
    if report.page:
        from foldsense.report.domains import build_classify_page

        page = build_classify_page(pl.concat(buffer), names, classifier.notice)
        report.write_page(page, model_version)
    if report.plot:
        from foldsense.report.plots import plot_domains, save_figure

        save_figure(plot_domains(pl.concat(buffer)), report.plot)
