"""`foldsense precompute`."""

from typing import Annotated

from foldsense.cli import options
from foldsense.cli.parser import Argument, Option
from foldsense.defaults import DEFAULT_PREDICTOR


def run(
    proteins: Annotated[
        list[str] | None,
        Argument(
            metavar="[PROTEIN... | LIST]",
            help="Names, a file of names, or FASTA. By default, the human proteome.",
        ),
    ] = None,
    model: options.PredictorModel = DEFAULT_PREDICTOR,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    sequence: options.Sequences = None,
    device: options.DeviceName = "auto",
    threads: options.Threads = None,
    offline: options.Offline = False,
) -> None:
    """Run ESM-2 now on the proteins that the atlas lacks, so that later runs take seconds."""
    from foldsense.api.precompute import precompute
    from foldsense.runtime import log
    from foldsense.version import __version__

    summary = precompute(
        proteins or None,
        model=model,
        sequence=sequence,
        scheduler=scheduler,
        device=device,
        threads=threads,
        offline=offline,
    )
    log.info(
        f"foldsense {__version__}, model {summary.model}: {summary.proteins:,} proteins need "
        f"{summary.tiles:,} tiles outside the atlas, {summary.computed:,} of them new; "
        f"{len(summary.refused):,} left out"
    )
    if summary.refused and not summary.proteins:
        raise SystemExit(1)
