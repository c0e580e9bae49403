"""Load the evidence for a batch of variants, and compute their features chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldsense.evidence.conservation import (
    Conservation,
    load_conservation,
    unpack_conservation,
)
from foldsense.evidence.provider import EvidenceProvider
from foldsense.evidence.reference_mapping import match_reference
from foldsense.evidence.residue_codes import ResidueCodeProvider
from foldsense.evidence.residue_encoder import CONTACTS
from foldsense.predictors.network.features import (
    CONSERVATION_REACH,
    SEQUENCE_REACH,
    FeatureBlock,
    compute_conservation_features,
    compute_sequence_features,
)
from foldsense.predictors.network.sites import Indexes, Sites
from foldsense.predictors.network.structure_residual import (
    StructureFeatures,
    compute_structure_features,
)
from foldsense.proteins.alphabet import encode_sequence
from foldsense.proteins.variants import Variants

_CHUNK_COST, _SITE_COST = 6000, 4
"""A chunk's budget, in which a variant costs 1. A site costs more, because of its context."""


@dataclass(frozen=True)
class ChunkFeatures:
    """The features of some variants, apart from those of GO, which depend on the fold model."""

    sequence: FeatureBlock
    conservation: FeatureBlock
    facts: dict[str, NDArray[Any]]
    """What the explanation reads, with one value per variant."""


class CodeLocations:
    """The sequence and the index whose residue codes describe each variant.

    They are the reference's where a variant's window is identical to it, and otherwise its own.
    """

    def __init__(self, groups: Sequence[Variants]) -> None:
        self.proteins = [group.protein for group in groups]
        """Each group's protein, with the accession of the reference protein that it maps to."""
        sizes = [len(group) for group in groups]
        self.group = np.repeat(np.arange(len(groups)), sizes)
        self.sequences = [protein.sequence for protein in self.proteins]
        self.sequence_index = self.group.copy()
        self.index = np.concatenate([group.index for group in groups])
        for number, (group, stop) in enumerate(zip(groups, np.cumsum(sizes), strict=True)):
            if match := match_reference(group.protein):
                self.proteins[number] = replace(group.protein, accession=match.protein.id)
                reference_index = match.index[group.index]
                rows = stop - len(group) + np.flatnonzero(reference_index >= 0)
                self.sequence_index[rows] = len(self.sequences)
                self.index[rows] = reference_index[reference_index >= 0]
                self.sequences.append(match.protein.sequence)
        self.is_mapped = self.sequence_index != self.group

    def group_by_sequence(self) -> dict[str, Indexes]:
        """Return the indexes that are needed on each distinct sequence."""
        order = np.argsort(self.sequence_index, kind="stable")
        numbers, starts = np.unique(self.sequence_index[order], return_index=True)
        ordered_index, indexes = self.index[order], dict[str, Indexes]()
        bounds = pairwise([*starts.tolist(), len(order)])
        for number, (start, stop) in zip(numbers.tolist(), bounds, strict=True):
            sequence, index = self.sequences[number], ordered_index[start:stop]
            indexes[sequence] = (
                np.append(indexes[sequence], index) if sequence in indexes else index
            )
        return indexes


class VariantBatch:
    """The variants of `groups`, concatenated, with their evidence in its packed form."""

    def __init__(
        self, groups: Sequence[Variants], evidence: EvidenceProvider, codes: ResidueCodeProvider
    ) -> None:
        self.locations = locations = CodeLocations(groups)
        self.index = np.concatenate([group.index for group in groups])
        self.mutant = np.concatenate([group.mutant for group in groups])
        self.terms = evidence.load_go_terms(locations.proteins)
        profiles = [evidence.get_profile(group.protein) for group in groups]
        self._conservation = load_conservation(locations.proteins, profiles)
        self._packaged_conservation = (
            load_conservation(locations.proteins, [None] * len(groups)) if any(profiles) else None
        )
        self.structure: StructureFeatures | None = None
        if evidence.options.structure is not None:
            self.structure = StructureFeatures.concatenate(
                [
                    compute_structure_features(evidence.get_environment(g.protein, g.index), g)
                    for g in groups
                ]
            )
        self._quantizer = codes.encoder.quantizer
        loaded = codes.load_codes(locations.group_by_sequence(), SEQUENCE_REACH)
        self._codes, self.model_error = loaded.codes, loaded.error
        self.needs_model = np.zeros(len(self.index), dtype=np.bool_)
        """True for each variant that ESM-2 would have to run for, when there is a `model_error`."""
        for number, sequence in enumerate(locations.sequences):
            if sequence in loaded.unavailable:
                rows = locations.sequence_index == number
                self.needs_model[rows] = loaded.unavailable[sequence][locations.index[rows]]

    def split_into_chunks(self) -> list[slice]:
        """Return consecutive ranges of variants whose features fit in a little memory."""
        is_new_site = (np.diff(self.index) != 0) | (np.diff(self.locations.group) != 0)
        chunk = np.cumsum(1 + _SITE_COST * is_new_site) // _CHUNK_COST
        edges = [0, *(np.flatnonzero(np.diff(chunk)) + 2).tolist(), len(self.index)]
        return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]

    def compute_features(self, rows: slice) -> ChunkFeatures:
        """Decode the evidence around the variants at `rows`, and describe them."""
        locations, mutant = self.locations, self.mutant[rows]
        numbers, sequence_index = np.unique(locations.sequence_index[rows], return_inverse=True)
        sequences = [locations.sequences[number] for number in numbers.tolist()]
        lengths = np.array([len(sequence) for sequence in sequences])
        sites = Sites.build(lengths, sequence_index, locations.index[rows], SEQUENCE_REACH)
        residues = encode_sequence("".join(sequences))[sites.context]
        codes = np.concatenate([self._codes[sequence] for sequence in sequences])
        values = self._quantizer.decode(codes.take(sites.context, axis=0), residues)
        sequence_block = compute_sequence_features(values, residues, sites, mutant)
        facts = {
            "wild_type": residues[sites.center][sites.site_index],
            "mutant": mutant,
            "likelihood_ratio": sequence_block.variant_features[:, 0].copy(),
            "predicted_contacts": values[sites.center, CONTACTS.start][sites.site_index],
        }

        numbers, group_index = np.unique(locations.group[rows], return_inverse=True)
        packed = [self._conservation[number] for number in numbers.tolist()]
        lengths = np.array([len(protein.sequence) for protein in packed])
        sites = Sites.build(lengths, group_index, self.index[rows], CONSERVATION_REACH)
        context = unpack_conservation(packed, sites.context)
        facts |= _collect_conservation_facts(context.take(sites.center), sites.site_index, mutant)
        conservation_block = compute_conservation_features(context, sites, mutant)
        if self._packaged_conservation:
            # The networks are trained on Swiss-Prot's curated homologues. A deep alignment has
            # other statistics and more sequence errors, so it gets only half of the weight.
            packed = [self._packaged_conservation[number] for number in numbers.tolist()]
            context = unpack_conservation(packed, sites.context)
            conservation_block = conservation_block.average_with(
                compute_conservation_features(context, sites, mutant),
                context.homologs.depth[sites.center] > 0,
            )
        return ChunkFeatures(sequence_block, conservation_block, facts)


def _collect_conservation_facts(
    center: Conservation, site: Indexes, mutant: Indexes
) -> dict[str, NDArray[Any]]:
    return {
        "mutant_closeness": center.closeness[site, mutant],
        "max_closeness": center.closeness.max(axis=1)[site],
        "depth_level": center.homologs.depth[site],
        "mammal_count": center.mammals.depth[site],
        "mutant_mammal_count": center.mammals.values[site, mutant],
        "varies_in_mammals": center.mammals.values.max(axis=1)[site] > 0,
    }
