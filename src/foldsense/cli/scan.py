"""`foldsense scan`."""

from pathlib import Path
from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Argument, Option
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.errors import UsageError


def run(
    protein: Annotated[
        str,
        Argument(
            metavar="PROTEIN",
            help="A gene, an accession, a transcript id, or a FASTA or structure file.",
        ),
    ],
    model: options.PredictorModel = DEFAULT_PREDICTOR,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A table, or a .cif or .pdb file with mean scores as B-factors.",
        ),
    ] = None,
    report: options.Report = None,
    plot: options.Plot = None,
    positions: Annotated[
        str | None, Option(metavar="RANGES", help="Scan only these positions, like 100-150,175.")
    ] = None,
    reasons: Annotated[bool, Option("--reasons", help="Explain each score in words.")] = False,
    sequence: options.Sequences = None,
    structure: options.Structure = None,
    chain: options.Chain = None,
    msa: options.Msa = None,
    homologs: options.Homologs = None,
    go: options.Go = None,
    fetch: options.Fetch = False,
    device: options.DeviceName = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Score all 19 substitutions at every position."""
    from foldsense.api.scan import stream_scan
    from foldsense.cli.results import ResultWriter
    from foldsense.cli.terminal import show_scan
    from foldsense.formats.result_table import TABLE_EXTENSIONS
    from foldsense.formats.structure import is_structure_file
    from foldsense.formats.structure_output import STRUCTURE_EXTENSIONS

    inputs = [protein, model, sequence, structure, msa, homologs, go]
    extensions = TABLE_EXTENSIONS + STRUCTURE_EXTENSIONS
    writer = ResultWriter(show_scan, output, inputs, [report, plot], extensions)
    if writer.extension in STRUCTURE_EXTENSIONS and not (structure or is_structure_file(protein)):
        raise UsageError(f"writing {output} needs a structure; pass --structure")
    results = stream_scan(
        protein, model=model, sequence=sequence, structure=structure, chain=chain, msa=msa,
        homologs=homologs, go=go, positions=positions, reasons=reasons, report=report, plot=plot,
        fetch=fetch, device=device, threads=threads, offline=offline,
    )  # fmt: skip
    writer.write_variant_results(results)
