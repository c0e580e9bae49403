"""Score every substitution of a protein."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike

import polars as pl

from foldsense.api.calls import record_call
from foldsense.api.reports import Report
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.evidence.provider import EvidenceOptions
from foldsense.formats.structure import is_structure_file
from foldsense.formats.text import Source
from foldsense.inputs.arguments import find_proteins
from foldsense.inputs.positions import PositionRanges
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.pipeline.result import VariantResult, concatenate_results
from foldsense.pipeline.scan import scan_proteins
from foldsense.pipeline.scoring import Scorer
from foldsense.runtime import Device, Runtime

_MAX_REPORT_ROWS = 700_000
"""A scan of titin, the longest human protein, has 652,650 rows."""


@record_call
def scan(
    protein: SequenceSource,
    *,
    model: Source = DEFAULT_PREDICTOR,
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    chain: str | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    go: str | Sequence[str] | None = None,
    positions: str | int | Iterable[int] | None = None,
    reasons: bool = False,
    report: Source | None = None,
    plot: Source | None = None,
    fetch: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> pl.DataFrame:
    """Return the rows of `predict` for all 19 substitutions at every position.

    The keywords that are not listed here are those of `predict`.

    Args:
        protein: A gene, an accession, a transcript or protein id, a FASTA or structure file, a
            sequence, a dict of names and sequences, Biopython records, or a list of any of these.
            A single structure file is also the default `structure`.
        positions: The 1-based positions to scan, such as `"100-150,175"` or `range(100, 151)`.
        reasons: Give scored rows a `reason` too.
        plot: Also draw the heat map to this `.png`, `.svg` or `.pdf` file.
    """
    results = stream_scan(
        protein, model=model, sequence=sequence, structure=structure, chain=chain, msa=msa,
        homologs=homologs, go=go, positions=positions, reasons=reasons, report=report, plot=plot,
        fetch=fetch, device=device, threads=threads, offline=offline,
    )  # fmt: skip
    return pl.concat(result.rows for result in results)


@record_call
def stream_scan(
    protein: SequenceSource,
    *,
    model: Source = DEFAULT_PREDICTOR,
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    chain: str | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    go: str | Sequence[str] | None = None,
    positions: str | int | Iterable[int] | None = None,
    reasons: bool = False,
    report: Source | None = None,
    plot: Source | None = None,
    fetch: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> Iterator[VariantResult]:
    """Yield the rows of `scan`, one result per protein.

    `report` and `plot` are written after the last result has been consumed.
    """
    report_files = Report(report, plot)
    ranges = None if positions is None else PositionRanges.parse(positions)
    if structure is None and isinstance(protein, str | PathLike) and is_structure_file(protein):
        structure = protein
    evidence_options = EvidenceOptions(structure, chain, msa, homologs, go)
    scorer = Scorer.open(
        model, sequence, evidence_options, Runtime(threads, offline, device), fetch=fetch
    )
    proteins = find_proteins(scorer.resolver, protein, chain if structure is protein else None)
    results = scan_proteins(scorer, proteins, ranges, reasons=reasons)
    return _write_report_after(results, report_files)


def _write_report_after(
    results: Iterable[VariantResult], report: Report
) -> Iterator[VariantResult]:
    buffer: list[VariantResult] = []
    yield from report.buffer_batches(
        results, buffer, lambda result: result.rows.height, _MAX_REPORT_ROWS
    )
    if not report:
        return
    result = concatenate_results(buffer)
    if report.page:
        from foldsense.report.scan import build_scan_page

        report.write_page(build_scan_page(result), result.model_version)
    if report.plot:
        from foldsense.report.plots import plot_scan, save_figure

        save_figure(plot_scan(result.rows), report.plot)
