"""One fixed-width record per residue of a tile, from the cache or from a forward pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from foldsense.datasets.checkpoints import Checkpoint
from foldsense.esm.backend import ModelOutput, Precision, ResidueHead
from foldsense.esm.engine import Engine, estimate_tile_cost
from foldsense.esm.output_cache import OutputCache
from foldsense.runtime import Runtime, track_progress

Records = NDArray[Any]
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class ResidueReducer:
    """Reduces a tile's `ModelOutput` to one record of type `dtype` per residue."""

    identity: str
    """Names everything that `reduce` and `head` depend on, apart from ESM-2."""
    layers: tuple[int, ...]
    dtype: np.dtype[Any]
    reduce: Callable[[ModelOutput], Records]
    head: ResidueHead | None = None


class ResidueCache:
    """Provides tiles' records. Computed records are identical to the ones that are cached.

    `directory` replaces the data directory's cache with one that has no size limit.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        reducer: ResidueReducer,
        runtime: Runtime,
        directory: Path | None = None,
    ) -> None:
        self.checkpoint, self._reducer = checkpoint, reducer
        self.bytes_per_residue = reducer.dtype.itemsize
        self._engine = Engine(checkpoint, runtime, likelihoods=True, layers=reducer.layers)
        self._cache = OutputCache(self._engine, "residues", reducer.identity, directory)
        self.identity = self._cache.identity
        """Names everything that the records depend on, apart from the precision."""

    @property
    def precision(self) -> Precision:
        """The precision of the records that `compute` yields."""
        return self._engine.precision

    def get_records(self, sequences: Iterable[str]) -> Iterator[tuple[str, Records]]:
        """Yield each distinct tile with its records: the cached tiles first, then the others."""
        missing = []
        for sequence in dict.fromkeys(sequences):
            if (records := self._cache.get(sequence)) is None:
                missing.append(sequence)
            else:
                yield sequence, records
        if not missing:
            return
        for sequence, records in self.report_progress(missing, self.compute(missing)):
            self._cache.try_put(sequence, records)
            yield sequence, records

    def find_missing(self, sequences: Iterable[str]) -> list[str]:
        """Return the distinct tiles whose entries are absent or damaged."""
        return [tile for tile in dict.fromkeys(sequences) if self._cache.get(tile) is None]

    def put(self, sequence: str, records: Records, precision: Precision | None = None) -> None:
        """Store a tile's records, or raise OSError. Pass `precision` for a worker's records."""
        self._cache.put(sequence, records, precision)

    def compute(self, sequences: Sequence[str]) -> Iterator[tuple[str, Records]]:
        """Run tiles, in order, without reading or writing the cache."""
        results = self._engine.map(sequences, self._reducer.reduce, self._reducer.head)
        return zip(sequences, results, strict=True)

    def report_progress(
        self, sequences: Sequence[str], results: Iterable[tuple[str, _Result]]
    ) -> Iterator[tuple[str, _Result]]:
        """Yield `results`, which are those of `sequences`, and show the remaining time."""
        total = sum(estimate_tile_cost(self.checkpoint, len(sequence)) for sequence in sequences)
        with track_progress(f"Running {self.checkpoint.name}", total) as advance:
            for sequence, records in results:
                yield sequence, records
                advance(estimate_tile_cost(self.checkpoint, len(sequence)))
