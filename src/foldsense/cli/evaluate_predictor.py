"""`foldsense evaluate predictor`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Option
from foldsense.defaults import DEFAULT_PREDICTOR


def run(
    labels: options.Labels,
    model: options.PredictorModel = DEFAULT_PREDICTOR,
    folds: options.Folds = None,
    compare: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Compare with this column of scores, on the same variants."),
    ] = None,
    output: options.Output = None,
    tables: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write Capriotti and Altman's Tables 1 and 2 here."),
    ] = None,
    report: options.Report = None,
    sequence: options.Sequences = None,
    structure: options.Structure = None,
    chain: options.Chain = None,
    msa: options.Msa = None,
    homologs: options.Homologs = None,
    go: options.Go = None,
    columns: options.Columns = None,
    sheet: options.Sheet = None,
    assembly: options.Assembly = None,
    paper_recipe: options.PaperRecipe = False,
    store: options.Store = None,
    fetch: options.Fetch = False,
    device: options.DeviceName = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Evaluate a variant model on labelled data, or cross-validate a model type."""
    from foldsense.api.evaluate_predictor import evaluate_predictor
    from foldsense.cli.results import ResultWriter, log_summary_and_exit
    from foldsense.cli.terminal import show_frame, show_summary

    inputs = [labels, sequence, structure, msa, homologs, go]
    writer = ResultWriter(show_summary, output, inputs, [tables, report])
    tables_writer = ResultWriter(show_frame, tables, inputs)
    result = evaluate_predictor(
        labels,
        folds=folds,
        compare=compare or (),
        model=model,
        sequence=sequence,
        structure=structure,
        chain=chain,
        msa=msa,
        homologs=homologs,
        go=go,
        columns=columns,
        sheet=sheet,
        assembly=assembly,
        paper_recipe=paper_recipe,
        store=store,
        report=report,
        fetch=fetch,
        device=device,
        threads=threads,
        offline=offline,
    )
    writer.write([result.summary], result.model)
    is_shown = output is None and sys.stdout.isatty() and result.compared_columns
    if result.tables is not None and (tables or is_shown):
        tables_writer.write([result.tables], result.model)
    log_summary_and_exit(Counter(result.rows["status"]), result.model)
