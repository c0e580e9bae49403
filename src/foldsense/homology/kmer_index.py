"""An index of 5-mers, which selects the few sequences that are worth aligning to a query."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foldsense.proteins.alphabet import OTHER, encode_sequence

_KMER_LENGTH = 5
_MIN_THRESHOLD, _MAX_THRESHOLD, _RESIDUES_PER_SHARED_KMER = 3, 14, 20
"""Two sequences at 50% identity share about one 5-mer per 15 residues."""
_BLOCK_LENGTH = 1 << 15
"""The arrays of this many residues fit the processor's second-level cache."""


class KmerIndex:
    """Maps each 5-mer to the sequences that contain it."""

    def __init__(self, sequences: Sequence[str], only_query: str | None = None) -> None:
        """With `only_query`, keep just that sequence's 5-mers, which takes less time and memory."""
        lengths = np.array([len(sequence) + 1 for sequence in sequences], dtype=np.intp)
        text = "*".join(sequences)
        if only_query is None:
            kmers, is_valid = encode_kmers(text)
            rows = np.repeat(np.arange(len(sequences), dtype=np.uint32), lengths)[: len(kmers)]
            kmers, rows = kmers[is_valid], rows[is_valid]
        else:
            indexes, kmers = _find_shared_kmers(text, only_query)
            rows = np.searchsorted(np.cumsum(lengths), indexes, "right").astype(np.uint32)
        entries = kmers.astype(np.uint64)
        entries <<= 32
        entries |= rows
        entries.sort()
        self._entries, self._lengths = entries, lengths

    def find_candidates(self, sequence: str) -> NDArray[np.intp]:
        """Return the rows that share enough distinct 5-mers with `sequence`, most shared first."""
        kmers, is_valid = encode_kmers(sequence)
        keys = np.unique(kmers[is_valid]).astype(np.uint64) << 32
        starts = np.searchsorted(self._entries, keys)
        counts = np.searchsorted(self._entries, keys + (1 << 32)) - starts
        entries = self._entries[concatenate_ranges(starts, counts)]
        is_distinct = np.ones(len(entries), dtype=np.bool_)
        is_distinct[1:] = entries[1:] != entries[:-1]
        shared_counts = np.bincount((entries[is_distinct] & 0xFFFFFFFF).astype(np.intp))
        lengths = np.minimum(self._lengths[: len(shared_counts)], len(sequence))
        thresholds = (lengths // _RESIDUES_PER_SHARED_KMER).clip(_MIN_THRESHOLD, _MAX_THRESHOLD)
        rows = np.flatnonzero(shared_counts >= thresholds)
        return rows[np.argsort(-shared_counts[rows], kind="stable")]


def _find_shared_kmers(text: str, query: str) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Return the indexes on `text` of the 5-mers that `query` has too, and those 5-mers."""
    query_kmers, is_valid = encode_kmers(query)
    is_in_query = np.zeros(1 << 5 * _KMER_LENGTH, dtype=np.bool_)
    is_in_query[query_kmers[is_valid]] = True
    indexes, shared_kmers = [], []
    for start in range(0, len(text) + 1, _BLOCK_LENGTH):
        kmers = encode_kmers(text[start : start + _BLOCK_LENGTH + _KMER_LENGTH - 1])[0]
        rows = np.flatnonzero(is_in_query.take(kmers))
        indexes.append(start + rows)
        shared_kmers.append(kmers[rows])
    return np.concatenate(indexes), np.concatenate(shared_kmers)


def concatenate_ranges(starts: NDArray[np.intp], sizes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the concatenation of `range(start, start + size)` for each pair."""
    return np.asarray(np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum()))


def encode_kmers(sequence: str) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Return the 5-mer at each index as an integer, and a mask of those with standard residues."""
    residues = encode_sequence(sequence)
    count = max(0, len(residues) - _KMER_LENGTH + 1)
    kmers, is_valid = np.zeros(count, dtype=np.uint32), np.ones(count, dtype=np.bool_)
    for offset in range(_KMER_LENGTH):
        kmers <<= 5
        kmers |= residues[offset : offset + count]
        is_valid &= residues[offset : offset + count] != OTHER
    return kmers, is_valid
