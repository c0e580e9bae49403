"""Add scores to a VCF."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from foldsense.api.calls import record_call
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.errors import UsageError
from foldsense.evidence.provider import EvidenceOptions
from foldsense.formats.bgzf import open_vcf_writer
from foldsense.formats.spool import spool_to_disk
from foldsense.formats.text import Source
from foldsense.inputs.gene_filter import GeneFilter
from foldsense.inputs.options import InputOptions
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.inputs.vcf import VcfReader
from foldsense.pipeline.annotate import VcfAnnotator
from foldsense.pipeline.scoring import Scorer
from foldsense.runtime import Device, Runtime, log
from foldsense.storage.atomic import open_output

_NON_VCF_EXTENSIONS = (".bcf", ".tsv", ".csv", ".json", ".parquet", ".xlsx", ".bz2", ".xz", ".zst")
_MISSING_SEQUENCE_STATUSES = (
    "unknown_transcript",
    "other_isoform",
    "unknown_start",
    "no_coding_sequence",
)


class StatusCounts(dict[str, int]):
    """The number of entries with each status. `model_version` names the model that scored them."""

    def __init__(self, counts: Mapping[str, int], model_version: str) -> None:
        super().__init__(counts)
        self.model_version = model_version


@record_call
def annotate(
    vcf: Source,
    output: Source | None = None,
    *,
    model: Source = DEFAULT_PREDICTOR,
    assembly: str | None = None,
    transcripts: str = "all",
    genes: Source | Sequence[str] | None = None,
    pass_only: bool = False,
    sequence: SequenceSource | None = None,
    structure: Source | None = None,
    msa: Source | None = None,
    homologs: Source | None = None,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> StatusCounts:
    """Write a VCF with `FOLDSENSE`, `FOLDSENSE_SCORE` and `FOLDSENSE_POINTS` added to INFO.

    The keywords that are not listed here are those of `predict`.

    Args:
        vcf: A VCF with or without consequence annotations, or `-` for standard input.
        output: The file to write, as BGZF if it ends in `.gz`. None or `-` is standard output.
        genes: Score only these genes. The other genes keep the entries of an earlier run.
        pass_only: Score only the records that fail no filter.

    Returns:
        A dict of the number of missense entries with each status.
    """
    output_path = None if output is None or str(output) == "-" else Path(output)
    if output_path and output_path.suffix.lower() in _NON_VCF_EXTENSIONS:
        raise UsageError(f"{output} must end in .vcf or .vcf.gz; `predict` makes a table of a VCF")
    runtime = Runtime(threads, offline, device)
    input_options = InputOptions(assembly, transcripts)
    evidence_options = EvidenceOptions(structure, msa=msa, homologs=homologs)
    scorer = Scorer.open(model, sequence, evidence_options, runtime, domains=False)
    gene_filter = None if genes is None else GeneFilter(genes, scorer.resolver)
    annotator = VcfAnnotator(scorer, gene_filter, pass_only)
    with spool_to_disk(str(vcf)) as path:
        reader = VcfReader(path, scorer.resolver, input_options)
        with (
            open_output(output_path) as file,
            open_vcf_writer(file, output_path) as write,
        ):
            annotator.write_vcf(reader, write)
    counts = annotator.status_counts
    if unscored_count := sum(counts[status] for status in _MISSING_SEQUENCE_STATUSES):
        log.warning(
            "%s of %s missense entries are on transcripts whose sequence is not available; pass "
            "the annotation's protein FASTA with --sequence, or run `foldsense data download`",
            f"{unscored_count:,}",
            f"{counts.total():,}",
        )
    return StatusCounts(counts, scorer.model.version)
