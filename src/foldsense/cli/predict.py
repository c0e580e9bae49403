"""`foldsense predict`."""

from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Argument, Option
from foldsense.defaults import DEFAULT_PREDICTOR


def run(
    variants: Annotated[
        list[str],
        Argument(
            metavar="VARIANT... | FILE",
            help="Like TP53:R175H or TP53:c.524G>A; a table or VCF; - for standard input.",
        ),
    ],
    model: options.PredictorModel = DEFAULT_PREDICTOR,
    output: options.Output = None,
    report: options.Report = None,
    assembly: options.Assembly = None,
    transcripts: options.Transcripts = "all",
    sample: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Keep the variants that this sample carries. Repeatable."),
    ] = None,
    genes: options.Genes = None,
    pass_only: options.PassOnly = False,
    min_score: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Keep the rows with at least this score."),
    ] = None,
    sort: Annotated[bool, Option("--sort", help="Order the rows by descending score.")] = False,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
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
    """Score missense variants."""
    from foldsense.api.predict import stream_predict
    from foldsense.cli.results import ResultWriter
    from foldsense.cli.terminal import show_variants
    from foldsense.inputs.variants import CommandLineWords

    words = CommandLineWords(variants)
    inputs = [variants, model, sequence, structure, msa, homologs, go, genes]
    writer = ResultWriter(show_variants, output, inputs, [report])
    results = stream_predict(
        words, model=model, sequence=sequence, structure=structure, chain=chain, msa=msa,
        homologs=homologs, go=go, assembly=assembly, transcripts=transcripts, sample=sample,
        genes=genes, pass_only=pass_only, columns=columns, sheet=sheet, min_score=min_score,
        sort=sort, report=report, fetch=fetch, device=device, threads=threads, offline=offline,
    )  # fmt: skip
    writer.write_variant_results(results)
