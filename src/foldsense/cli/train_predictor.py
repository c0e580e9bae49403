"""`foldsense train predictor`."""

from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Option
from foldsense.defaults import DEFAULT_PREDICTOR


def run(
    labels: options.Labels,
    output: options.ModelDirectory,
    model: Annotated[
        str, Option(metavar="TYPE", help="accurate, fast, svm-3d or svm-seq.")
    ] = DEFAULT_PREDICTOR,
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
    """Train a variant model on your own labels."""
    from foldsense.api.train_predictor import train_predictor
    from foldsense.runtime import log
    from foldsense.version import __version__

    trained = train_predictor(
        labels,
        output,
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
        fetch=fetch,
        device=device,
        threads=threads,
        offline=offline,
    )
    log.info("foldsense %s wrote model %s to %s", __version__, trained.version, output)
