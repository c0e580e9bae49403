"""Quantised conservation among homologues and among mammals, packaged for every human protein."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldsense.datasets.reference import REFERENCE_DIRECTORY, load_reference
from foldsense.evidence.alignment_summary import NOT_COVERED, AlignmentSummary
from foldsense.evidence.reference_mapping import align_to_reference
from foldsense.proteins.alphabet import OTHER, encode_sequence
from foldsense.proteins.protein import Protein
from foldsense.runtime import log
from foldsense.storage.protein_table import ProteinRow, read_protein_rows

if TYPE_CHECKING:
    from foldsense.evidence.profile import Profile

HOMOLOG_TABLE = REFERENCE_DIRECTORY / "conservation_swissprot.parquet"
MAMMAL_TABLE = REFERENCE_DIRECTORY / "conservation_mammals.parquet"

# Each array holds the lower bound of levels 1, 2, and so on. Level 0 is below the first bound.
IDENTITY_BOUNDS = np.array([1, 35, 45, 55, 65, 78, 88])
"""Closeness: the percent identity of the closest homologue that has an amino acid."""
COUNT_BOUNDS = np.array([1, 2, 4, 8, 16, 40, 120])
"""The number of homologues that have an amino acid."""
DEPTH_BOUNDS = np.array([1, 2, 3, 4, 6, 8, 11, 16, 25, 40, 70, 120, 200, 350])
"""The number of homologues that have any residue at a position."""
AGREEMENT_BOUNDS = np.array([0.1, 0.25, 0.4, 0.6, 0.75, 0.9, 0.97])
"""The fraction of sequences that have the protein's own amino acid."""
MAX_DEPTH = 500
"""The depth of the packaged search. The counts of a deeper alignment are scaled down to it."""

_MAX_OTHER_AMINO_ACIDS = 8
"""Only the amino acids of the closest homologues are kept at a position."""
_TYPICAL_COUNT = np.array([0, 1, 2.4, 5.2, 11, 24, 66, 200])
_TYPICAL_DEPTH = np.array([0, 1, 2, 3, 4.5, 6.5, 9, 13, 20, 31, 53, 91, 155, 265, 450])
_TYPICAL_AGREEMENT = np.array([0.05, 0.175, 0.325, 0.5, 0.675, 0.825, 0.935, 1])


@dataclass(frozen=True)
class Conservation:
    """Arrays with one row per position."""

    residues: NDArray[np.uint8]
    """The protein's own amino acids."""
    homologs: AlignmentSummary
    """`values` is 8 times the count level plus the closeness; the other fields are levels."""
    mammals: AlignmentSummary
    """`values` and `depth` are exact numbers of species, without human."""

    @property
    def closeness(self) -> NDArray[np.uint8]:
        """(positions, 20): the level in `IDENTITY_BOUNDS` of each other amino acid."""
        return self.homologs.values & np.uint8(7)

    @property
    def homolog_depth(self) -> NDArray[np.float64]:
        """The estimated number of homologues that have a residue at each position."""
        return np.asarray(_TYPICAL_DEPTH[self.homologs.depth])

    @cached_property
    def homolog_frequencies(self) -> NDArray[np.float64]:
        """(positions, 20): the estimated frequencies among the homologues and the protein."""
        counts = _TYPICAL_COUNT[self.homologs.values >> 3]
        total = counts.sum(axis=1, keepdims=True)
        agreement = _TYPICAL_AGREEMENT[self.homologs.agreement & 7, None]
        agreement = np.where(total > 0, np.minimum(agreement, 0.985), 1)
        others = counts * ((1 - agreement) / np.maximum(total, 1))
        return np.where(self._is_own, agreement, others)

    @cached_property
    def mammal_counts(self) -> NDArray[np.intp]:
        """(positions, 20): the number of non-human mammals that have each amino acid."""
        counts = self.mammals.values.astype(np.intp)
        return np.where(self._is_own, (self.mammals.depth - counts.sum(axis=1))[:, None], counts)

    @property
    def _is_own(self) -> NDArray[np.bool_]:
        return np.asarray(self.residues[:, None] == np.arange(OTHER))

    def take(self, rows: NDArray[np.intp]) -> "Conservation":
        """Return the conservation of the positions at `rows`."""
        return Conservation(self.residues[rows], self.homologs.take(rows), self.mammals.take(rows))


@dataclass(frozen=True, slots=True)
class PackedConservation:
    """One protein's conservation, in the encoding of the packaged tables."""

    sequence: str
    homologs: ProteinRow
    mammals: ProteinRow


def unpack_conservation(
    proteins: Sequence[PackedConservation], rows: NDArray[np.intp] | slice = slice(None)
) -> Conservation:
    """Decode `rows` of the concatenated positions of `proteins`."""
    return Conservation(
        encode_sequence("".join(protein.sequence for protein in proteins))[rows],
        AlignmentSummary.unpack([protein.homologs for protein in proteins], rows),
        AlignmentSummary.unpack([protein.mammals for protein in proteins], rows),
    )


def load_conservation(
    proteins: Sequence[Protein], profiles: Sequence["Profile | None"]
) -> list[PackedConservation]:
    """Return each protein's conservation: that of its `accession`, merged with its profile.

    An isoform or a construct keeps the packaged values of the residues that it shares with the
    reference. A profile replaces the packaged homologues wherever it is at least as deep.
    """
    accessions = {protein.accession for protein in proteins if protein.accession}
    homolog_rows = read_protein_rows([HOMOLOG_TABLE], accessions)
    mammal_rows = read_protein_rows([MAMMAL_TABLE], accessions)
    results, ignored = [], []
    for protein, profile in zip(proteins, profiles, strict=True):
        sequence = protein.sequence
        if protein.accession in homolog_rows:
            homologs, mammals = homolog_rows[protein.accession], mammal_rows[protein.accession]
            canonical = load_reference().get_protein(protein.accession).sequence
            if sequence != canonical:
                homologs, mammals = _transfer_rows([homologs, mammals], canonical, sequence)
        else:
            homologs = mammals = AlignmentSummary.make_uncovered(len(sequence)).pack()
        if profile is not None:
            packaged = AlignmentSummary.unpack([homologs])
            supplied = summarize_profile(profile, sequence)
            is_deeper = supplied.covered & (supplied.depth >= packaged.depth)
            homologs = packaged.replace_rows(is_deeper, supplied).pack()
            if ignored_count := int((supplied.covered & ~is_deeper).sum()):
                ignored.append((protein.gene or protein.id, ignored_count, supplied.covered.sum()))
        results.append(PackedConservation(sequence, homologs, mammals))
    if ignored:
        log.warning(
            "The alignment of %s is not used at %d of its %d positions, where the packaged "
            "conservation has more homologues%s",
            *ignored[0],
            f"; the same holds for {len(ignored) - 1} other proteins" if len(ignored) > 1 else "",
        )
    return results


def summarize_profile(profile: "Profile", sequence: str) -> AlignmentSummary:
    """Quantise a profile into the `homologs` field of `Conservation`.

    A deep alignment holds almost every amino acid in some row. Its counts are therefore scaled to
    `MAX_DEPTH`, and an amino acid that is rarer than one in that many sequences counts as unseen.
    """
    is_own = encode_sequence(sequence)[:, None] == np.arange(OTHER)
    depth = profile.depth - 1
    counts = profile.counts * np.minimum(1, MAX_DEPTH / np.maximum(depth, 1))[:, None]
    identity = np.where(is_own | (counts < 1), 0, profile.nearest_identity).astype(np.int16)
    rank = np.argsort(-identity, axis=1, kind="stable").argsort(axis=1)
    closeness = quantize(IDENTITY_BOUNDS, identity * (rank < _MAX_OTHER_AMINO_ACIDS))
    agreement = quantize(AGREEMENT_BOUNDS, (profile.frequencies * is_own).sum(axis=1))
    return AlignmentSummary(
        (8 * quantize(COUNT_BOUNDS, counts) + closeness) * (closeness > 0),
        quantize(DEPTH_BOUNDS, depth),
        np.where(profile.covered, agreement, np.uint8(NOT_COVERED)),
    )


def quantize(bounds: NDArray[Any], values: NDArray[Any]) -> NDArray[np.uint8]:
    """Return the number of ascending `bounds` that each of `values` reaches."""
    return np.searchsorted(bounds, values, side="right").astype(np.uint8)


def _transfer_rows(rows: Sequence[ProteinRow], canonical: str, sequence: str) -> list[ProteinRow]:
    mapping = align_to_reference(sequence, canonical)
    uncovered = AlignmentSummary.make_uncovered(len(sequence))
    summaries = (AlignmentSummary.unpack([row]).take(mapping.index) for row in rows)
    return [uncovered.replace_rows(mapping.identical, summary).pack() for summary in summaries]
