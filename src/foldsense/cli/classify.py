"""`foldsense classify`."""

from itertools import chain as concatenate
from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Argument, Option


def run(
    proteins: Annotated[
        list[str],
        Argument(
            metavar="PROTEIN|FILE...",
            help="Genes, accessions, FASTA files (- is standard input), gene lists or structures.",
        ),
    ],
    model: options.ClassifierModel = "accurate",
    whole: Annotated[bool, Option("--whole", help="Take each record as one domain.")] = False,
    min_confidence: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            metavar="P",
            help="Below this, fall back to the fold, then the class. 0 gives the best guess.",
        ),
    ] = None,
    top: Annotated[int, Option(min=1, metavar="N", help="Superfamilies to list per domain.")] = 1,
    live: Annotated[
        bool, Option("--live", help="Run the model on human proteins, not the packaged table.")
    ] = False,
    sequence: options.Sequences = None,
    chain: Annotated[
        str | None, Option(metavar="ID", help="Classify only this chain of a structure.")
    ] = None,
    output: options.Output = None,
    report: options.Report = None,
    plot: options.Plot = None,
    fetch: Annotated[
        bool, Option("--fetch", help="Download PDB ids, and accessions that are not human.")
    ] = False,
    threads: options.Threads = None,
    offline: options.Offline = False,
    device: options.DeviceName = "auto",
) -> None:
    """Find the domains of proteins, and their SCOP superfamilies.

    The accurate and fast models classify a structure by its sequence, not by its coordinates.
    """
    from foldsense.api.classify import stream_classify
    from foldsense.classifiers.rows import SUCCESS_STATUSES
    from foldsense.cli.results import ResultWriter, log_summary_and_exit
    from foldsense.cli.terminal import show_domains
    from foldsense.formats import gff3
    from foldsense.formats.result_table import TABLE_EXTENSIONS

    extensions = TABLE_EXTENSIONS + gff3.EXTENSIONS
    inputs = [proteins, model, sequence]
    writer = ResultWriter(show_domains, output, inputs, [report, plot], extensions)
    results = stream_classify(
        proteins, model=model, whole=whole, min_confidence=min_confidence, top=top, live=live,
        sequence=sequence, chain=chain, report=report, plot=plot, fetch=fetch, threads=threads,
        offline=offline, device=device,
    )  # fmt: skip
    first = next(results)
    writer.write((result.rows for result in concatenate([first], results)), first.model_version)
    log_summary_and_exit(writer.status_counts, first.model_version, SUCCESS_STATUSES)
