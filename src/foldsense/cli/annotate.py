"""`foldsense annotate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Argument, Option
from foldsense.defaults import DEFAULT_PREDICTOR


def run(
    vcf: Annotated[str, Argument(metavar="IN.vcf", help="Raw or annotated; - for standard input.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT.vcf", help="Write here; BGZF if it ends in .gz."),
    ] = None,
    model: options.PredictorModel = DEFAULT_PREDICTOR,
    assembly: options.Assembly = None,
    transcripts: options.Transcripts = "all",
    genes: options.Genes = None,
    pass_only: options.PassOnly = False,
    sequence: options.Sequences = None,
    structure: options.Structure = None,
    msa: options.Msa = None,
    homologs: options.Homologs = None,
    device: options.DeviceName = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Add scores to a VCF."""
    from foldsense.api.annotate import annotate
    from foldsense.cli.results import log_summary_and_exit

    counts = annotate(
        vcf, output, model=model, assembly=assembly, transcripts=transcripts, genes=genes,
        pass_only=pass_only, sequence=sequence, structure=structure, msa=msa, homologs=homologs,
        device=device, threads=threads, offline=offline,
    )  # fmt: skip
    # A completely written VCF is a success, whatever its statuses.
    log_summary_and_exit(Counter(counts), counts.model_version, success_statuses=counts)
