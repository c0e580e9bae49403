"""Find the human proteins that a sequence matches best, without an external program."""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count

from foldsense.datasets.reference import load_reference
from foldsense.homology.kmer_index import KmerIndex
from foldsense.proteins.mapping import ResidueMapping, map_sequence
from foldsense.proteins.protein import Protein
from foldsense.storage.cache import Cache, compute_cache_key
from foldsense.version import __version__

MIN_IDENTITY = 0.5
"""Below this, an alignment no longer says with confidence which residue is which."""
MIN_MATCHES = 12

_FUSED_IDENTITY, _FUSED_MATCHES = 0.9, 25
"""A stretch this close is the protein's, whatever else the sequence holds."""
_CANDIDATE_COUNT = 8
_MAX_SINGLE_QUERIES = 3

_query_counter = count()


@dataclass(frozen=True)
class Match:
    """A human protein, and the mapping of a sequence's residues to it."""

    protein: Protein
    mapping: ResidueMapping


def is_similar(mapping: ResidueMapping) -> bool:
    """Return True if an alignment is close enough to carry evidence from residue to residue."""
    is_fused = mapping.identity >= _FUSED_IDENTITY and mapping.matches >= _FUSED_MATCHES
    has_enough = mapping.matches >= min(_FUSED_MATCHES, max(MIN_MATCHES, 0.6 * len(mapping.index)))
    return is_fused or (has_enough and mapping.overall_identity >= MIN_IDENTITY)


@lru_cache(maxsize=256)
def find_nearest_human(sequence: str) -> list[Match]:
    """Return a few similar human proteins, the one with most identical residues first."""
    reference = load_reference()
    match_cache, key = Cache("nearest"), compute_cache_key(__version__, sequence)
    if (stored := match_cache.get(key)) is not None:
        accessions = json.loads(stored)
    else:
        rows = _get_reference_index(sequence).find_candidates(sequence)[:_CANDIDATE_COUNT]
        accessions = reference.table["accession"].gather(rows).to_list()
    proteins = map(reference.get_protein, accessions)
    matches = [Match(protein, map_sequence(sequence, protein.sequence)) for protein in proteins]
    matches = [match for match in matches if is_similar(match.mapping)]
    if stored is None:
        match_cache.try_put(key, json.dumps([match.protein.id for match in matches]).encode())
    return sorted(matches, key=lambda match: -match.mapping.matches)


def find_better_matching_protein(sequence: str, protein: Protein) -> Protein | None:
    """Return the other gene's protein, if any, that a sequence matches better than this protein.

    A fusion partner does not compete, because it matches another part of the sequence. Nor does
    the human counterpart of a protein that is not in the reference.
    """
    own = map_sequence(sequence, protein.sequence)
    if own.identical.all():
        return None
    competitors = [
        match
        for match in find_nearest_human(sequence)
        if (match.mapping.mapped & own.mapped).sum() >= 0.5 * own.mapped.sum()
    ]
    if not competitors or competitors[0].mapping.matches <= own.matches:
        return None
    genes = (
        {protein.accession}
        if protein.accession
        else _select_best_accessions(find_nearest_human(protein.sequence))
    )
    return None if genes & _select_best_accessions(competitors) else competitors[0].protein


def _select_best_accessions(matches: list[Match]) -> set[str]:
    return {m.protein.id for m in matches if m.mapping.matches == matches[0].mapping.matches}


def _get_reference_index(query: str) -> KmerIndex:
    """Return an index for `query`: the complete one only once a process has had several queries."""
    if next(_query_counter) < _MAX_SINGLE_QUERIES:
        return KmerIndex(load_reference().get_sequences(), only_query=query)
    return _build_reference_index()


@cache
def _build_reference_index() -> KmerIndex:
    return KmerIndex(load_reference().get_sequences())
