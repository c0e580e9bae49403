"""Fill the cache ahead of time, here or on a Dask cluster."""

from collections.abc import Iterator
from dataclasses import dataclass

from foldsense.datasets.download import check_writable
from foldsense.datasets.reference import load_reference
from foldsense.defaults import DEFAULT_PREDICTOR
from foldsense.errors import StorageError, UsageError
from foldsense.esm.backend import Precision
from foldsense.esm.residues import Records, ResidueCache
from foldsense.formats.text import Source
from foldsense.inputs.arguments import find_proteins, open_resolver
from foldsense.inputs.resolver import Resolver
from foldsense.inputs.sequence_values import SequenceSource
from foldsense.pipeline.domains import DomainAnnotator
from foldsense.predictors.registry import load_predictor
from foldsense.proteins.protein import Protein, RowError
from foldsense.runtime import Device, Runtime, log
from foldsense.storage.cache import get_cache_directory, get_size_limit
from foldsense.storage.models import open_model

_MAX_CACHE_FRACTION = 0.95


@dataclass(frozen=True)
class Precomputed:
    """The counts of a `precompute` run."""

    model: str
    proteins: int
    tiles: int
    computed: int
    """The tiles that were not in the cache."""
    refused: dict[str, RowError]
    """The names that resolved to no protein."""


def precompute(
    proteins: SequenceSource | None = None,
    *,
    model: Source = DEFAULT_PREDICTOR,
    sequence: SequenceSource | None = None,
    scheduler: str | None = None,
    device: Device = "auto",
    threads: int | None = None,
    offline: bool = False,
) -> Precomputed:
    """Compute and cache the tiles of `proteins` that a later run would need ESM-2 for.

    The keywords that are not listed here are those of `predict`.

    Args:
        proteins: Names, files of names, FASTA files or sequences. By default, the human reference.
        scheduler: The address of a Dask scheduler, whose workers then run on `device`. The
            domains of non-human proteins are then not cached, so the first `predict` finds them.

    Returns:
        The counts of proteins, of tiles and of newly computed tiles, and the unresolved names.
    """
    runtime = Runtime(threads, offline, device if scheduler is None else "auto")
    stored = open_model(model, "predictor")
    predictor = load_predictor(stored, runtime)
    cache = predictor.residue_cache
    if cache is None:
        raise UsageError(
            f"{stored.model_type} runs no language model, so it has nothing to precompute"
        )
    errors: dict[str, RowError] = {}
    if proteins is None:
        selected = list(load_reference())
    else:
        selected = list(_resolve_proteins(proteins, open_resolver(sequence, runtime), errors))
    tiles = predictor.list_required_tiles(selected)
    byte_count = sum(map(len, tiles)) * cache.bytes_per_residue
    if byte_count > _MAX_CACHE_FRACTION * get_size_limit():
        raise UsageError(
            f"these proteins need {byte_count / 1e9:.2g} GB, which would not stay in the cache: "
            "raise FOLDSENSE_CACHE_GB"
        )
    if missing := cache.find_missing(tiles):
        check_writable(get_cache_directory())
        log.info("%s of %s tiles to run", f"{len(missing):,}", f"{len(tiles):,}")
        if scheduler is None:
            for tile, records in cache.report_progress(missing, cache.compute(missing)):
                _store_records(cache, tile, records, cache.precision)
        else:
            from foldsense.pipeline.distributed import compute_on_cluster

            results = compute_on_cluster(scheduler, stored, missing, device, offline=offline)
            for tile, (records, precision) in cache.report_progress(missing, results):
                _store_records(cache, tile, records, precision)
    if scheduler is None:
        DomainAnnotator(stored.model_type, runtime).find_domains(selected)
    return Precomputed(stored.version, len(selected), len(tiles), len(missing), errors)


def _store_records(cache: ResidueCache, tile: str, records: Records, precision: Precision) -> None:
    try:
        cache.put(tile, records, precision)
    except OSError as error:
        raise StorageError(
            f"cannot write in {get_cache_directory()}: {error.strerror}; the finished tiles are "
            "kept, and a rerun resumes"
        ) from error


def _resolve_proteins(
    proteins: SequenceSource, resolver: Resolver, errors: dict[str, RowError]
) -> Iterator[Protein]:
    """Yield the proteins that resolve, and add the others to `errors`."""
    for name, resolved in find_proteins(resolver, proteins):
        if isinstance(resolved, RowError):
            log.warning("Skipping %s: %s", name, resolved.reason)
            errors[name] = resolved
        else:
            yield resolved.protein
