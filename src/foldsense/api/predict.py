"""Score missense variants."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from foldsense.api.calls import record_call
from foldsense.api.reports import Report
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.evidence.provider import EvidenceOptions
from foldsense.formats.text import Source
from foldsense.inputs.arguments import as_list
from foldsense.inputs.options import InputOptions
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.inputs.variants import VariantSource, read_variants
from foldsense.pipeline.predict import score_batches
from foldsense.pipeline.result import VariantResult, concatenate_results
from foldsense.pipeline.scoring import Scorer
from foldsense.pipeline.selection import RowSelection
from foldsense.runtime import Device, Runtime


@record_call
def predict(
    variants: VariantSource,
    *,
    model: Source = DEFAULT_PREDICTOR,
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    chain: str | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    go: str | Sequence[str] | None = None,
    assembly: str | None = None,
    transcripts: str = "all",
    sample: str | Sequence[str] | None = None,
    genes: Source | Sequence[str] | None = None,
    pass_only: bool = False,
    columns: str | Mapping[str, str] | None = None,
    sheet: str | None = None,
    min_score: float | None = None,
    sort: bool = False,
    report: Source | None = None,
    fetch: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> pl.DataFrame:
    """Return one row per variant, in input order, with a score or a status that names the cause.

    Args:
        variants: One variant such as `"TP53:R175H"`, a list of variants, the path of a table or a
            VCF, or a Polars or pandas frame. A list of n variants gives n rows.
        model: `accurate`, `fast`, `svm-3d`, `svm-seq`, or a directory from `train_predictor`.
        sequence: Proteins outside the human reference: FASTA files, a sequence, a dict of names
            and sequences, or Biopython records.
        structure: A PDB or mmCIF file, a directory of them, a PDB id, `alphafold` or `pdb`.
        chain: The chain of `structure` to use. By default it is found by sequence.
        msa: An alignment of homologues, or a directory of them.
        homologs: A FASTA database to search for homologues with MMseqs2.
        go: GO terms, as a list, comma-separated text or a file.
        assembly: `GRCh37` or `GRCh38`, for coordinates whose file does not declare one.
        transcripts: `mane` skips the other isoforms of a VCF.
        sample: Keep only the variants that these samples carry.
        genes: Keep only these genes: a list, comma-separated names or a file.
        pass_only: Keep only the VCF records that fail no filter.
        columns: Column names by role, such as `{"protein": "Symbol"}`, to override the detection.
        sheet: The one sheet of a workbook to read.
        min_score: Keep only the rows with at least this score.
        sort: Order the rows by descending score, with unscored rows last.
        report: Also write a self-contained HTML report to this path.
        fetch: Request accessions outside the human reference from UniProt.
        device: Where ESM-2 runs, if it is needed.
        threads: The number of threads. By default, every allowed core.
        offline: Never use the network.
    """
    results = stream_predict(
        variants, model=model, sequence=sequence, structure=structure, chain=chain, msa=msa,
        homologs=homologs, go=go, assembly=assembly, transcripts=transcripts, sample=sample,
        genes=genes, pass_only=pass_only, columns=columns, sheet=sheet, min_score=min_score,
        sort=sort, report=report, fetch=fetch, device=device, threads=threads, offline=offline,
    )  # fmt: skip
    return pl.concat(result.rows for result in results)


@record_call
def stream_predict(
    variants: VariantSource,
    *,
    model: Source = DEFAULT_PREDICTOR,
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    chain: str | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    go: str | Sequence[str] | None = None,
    assembly: str | None = None,
    transcripts: str = "all",
    sample: str | Sequence[str] | None = None,
    genes: Source | Sequence[str] | None = None,
    pass_only: bool = False,
    columns: str | Mapping[str, str] | None = None,
    sheet: str | None = None,
    min_score: float | None = None,
    sort: bool = False,
    report: Source | None = None,
    fetch: bool = False,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> Iterator[VariantResult]:
    """Yield the rows of `predict` in one or more batches of bounded size and the same columns.

    `report` is written after the last batch has been consumed.
    """
    report_files = Report(report)
    selection = RowSelection(min_score, sort)
    samples = tuple(map(str, as_list(sample)))
    input_options = InputOptions(assembly, transcripts, samples, genes, pass_only, columns, sheet)
    evidence_options = EvidenceOptions(structure, chain, msa, homologs, go)
    scorer = Scorer.open(
        model, sequence, evidence_options, Runtime(threads, offline, device), fetch=fetch
    )
    results = score_batches(scorer, read_variants(variants, scorer.resolver, input_options))
    return _write_report_after(selection.apply(results), report_files)


def _write_report_after(
    results: Iterable[VariantResult], report: Report
) -> Iterator[VariantResult]:
    buffer: list[VariantResult] = []
    yield from report.buffer_batches(results, buffer, lambda result: result.rows.height)
    if report.page:
        from foldsense.report.variants import build_variants_page

        result = concatenate_results(buffer)
        report.write_page(build_variants_page(result), result.model_version)
