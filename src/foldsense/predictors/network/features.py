"""The network's inputs. Training and prediction both compute them here.

New columns go at the end of a block, where a migrated model gives them zero weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldsense.evidence.conservation import Conservation, quantize
from foldsense.evidence.residue_encoder import CONTACTS, LIKELIHOODS, PROJECTIONS, TOLERANCES
from foldsense.predictors.network.chemistry import (
    DESCRIPTORS,
    DISTANCE,
    SIMILARITY,
    compute_nearest_distance,
)
from foldsense.predictors.network.sites import Indexes, Sites
from foldsense.proteins.alphabet import OTHER

Floats = NDArray[np.floating]

FEATURE_VERSION = 2
SEQUENCE_REACH, CONSERVATION_REACH = 50, 25
"""The widest window of each block, in residues on each side of a site."""

_ONE_HOT = np.eye(OTHER)
_COARSE_DEPTH = quantize(np.array([1, 2, 4, 6, 8, 10, 12]), np.arange(16))
_COARSE_AGREEMENT = quantize(np.array([2, 4, 6]), np.arange(16))


@dataclass(frozen=True)
class FeatureBlock:
    """The features of one kind of evidence. What a site's variants share is computed once."""

    site_features: Floats
    """(sites, columns)."""
    site_index: Indexes
    """(variants,): each variant's row of `site_features`."""
    variant_features: Floats
    """(variants, columns)."""
    is_known: NDArray[np.bool_]
    """(variants,): false where the evidence is missing, and the features mean nothing."""

    def take(self, rows: NDArray[Any]) -> "FeatureBlock":
        """Return the block of the variants at `rows`, with only their sites."""
        sites, site_index = np.unique(self.site_index[rows], return_inverse=True)
        return FeatureBlock(
            self.site_features[sites], site_index, self.variant_features[rows], self.is_known[rows]
        )

    def average_with(self, other: "FeatureBlock", site_mask: NDArray[np.bool_]) -> "FeatureBlock":
        """Return the mean with `other`, a block of the same variants, at the masked sites."""
        weight = 0.5 * site_mask[:, None]
        variant_differences = other.variant_features - self.variant_features
        return FeatureBlock(
            self.site_features + weight * (other.site_features - self.site_features),
            self.site_index,
            self.variant_features + weight[self.site_index] * variant_differences,
            self.is_known,
        )

    @classmethod
    def concatenate(cls, blocks: Sequence["FeatureBlock"]) -> "FeatureBlock":
        """Return one block of the variants of all `blocks`, in order."""
        offsets = np.cumsum([0, *(len(block.site_features) for block in blocks[:-1])])
        return cls(
            np.concatenate([block.site_features for block in blocks]),
            np.concatenate([b.site_index + n for b, n in zip(blocks, offsets, strict=True)]),
            np.concatenate([block.variant_features for block in blocks]),
            np.concatenate([block.is_known for block in blocks]),
        )

    def to_matrix(self) -> NDArray[np.float32]:
        """Return one row per variant: its site's features, then its own."""
        parts = [self.site_features[self.site_index], self.variant_features]
        return np.hstack(parts, dtype=np.float32)


def compute_sequence_features(
    values: NDArray[np.float32], residues: NDArray[np.uint8], sites: Sites, mutant: Indexes
) -> FeatureBlock:
    """Describe variants from the residue encoder's `values` and the `residues` of their context.

    The first variant feature is the log-likelihood ratio of the mutant to the wild type.
    """
    logits = np.ascontiguousarray(values[:, LIKELIHOODS].T)
    exponentials = np.exp(logits)
    partition = exponentials.sum(axis=0)
    log_partition, mean_logit = np.log(partition), logits.mean(axis=0)
    entropy = log_partition - (exponentials * logits).sum(axis=0) / partition
    own_logit = logits[np.minimum(residues, OTHER - 1), np.arange(len(residues))]
    own_logit = np.where(residues < OTHER, own_logit, mean_logit)
    own_surprisal = np.maximum(log_partition - own_logit, 0)
    columns = [mean_logit - own_logit, entropy, np.log(1e-3 + own_surprisal)]
    columns += [*values[:, CONTACTS].T, np.einsum("ij->i", values[:, TOLERANCES]) / OTHER]
    windows = sites.compute_window_means(columns, 0, 1, 4, 15, SEQUENCE_REACH)

    center, site = sites.center, sites.site_index
    likelihoods = (values[center, LIKELIHOODS] - mean_logit[center, None]).astype(np.float64)
    tolerances = values[center, TOLERANCES].astype(np.float64)
    mean_tolerance = windows[:, 0, -1]
    site_features = [
        windows[..., :-1].reshape(len(center), -1),
        likelihoods,
        _ONE_HOT[residues[center]],
        windows[..., -1],
        tolerances - mean_tolerance[:, None],
        tolerances.max(axis=1),
        values[center, PROJECTIONS],
    ]
    wild_type, mutant_logit = residues[center][site], likelihoods[site, mutant]
    variant_features = [
        mutant_logit - likelihoods[site, wild_type],
        mutant_logit + (mean_logit - log_partition)[center][site],
        mutant_logit,
        _ONE_HOT[mutant],
        DESCRIPTORS[mutant] - DESCRIPTORS[wild_type],
        DISTANCE[wild_type, mutant],
        tolerances[site, mutant],
        tolerances[site, mutant] - mean_tolerance[site],
    ]
    return _build_block(site_features, site, variant_features, np.ones(len(site), dtype=np.bool_))


def compute_conservation_features(
    context: Conservation, sites: Sites, mutant: Indexes
) -> FeatureBlock:
    """Describe what homologues and mammals have at and around each site."""
    center, site = context.take(sites.center), sites.site_index
    homolog_site, homolog_variant = _describe_homologs(context, center, sites, mutant)
    mammal_site, mammal_variant = _describe_mammals(context, center, sites, mutant)
    return _build_block(
        homolog_site + mammal_site,
        site,
        homolog_variant + mammal_variant,
        center.homologs.covered[site],
    )


def _describe_homologs(
    context: Conservation, center: Conservation, sites: Sites, mutant: Indexes
) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    homologs, site = context.homologs, sites.site_index
    columns = [
        np.ascontiguousarray(context.closeness.T).max(axis=0),
        _COARSE_AGREEMENT[homologs.agreement],
        _COARSE_DEPTH[homologs.depth],
    ]
    closeness, frequencies = center.closeness, center.homolog_frequencies
    is_own = _ONE_HOT[center.residues] > 0
    site_features = [
        np.sqrt((closeness[:, :, None] >= np.arange(1, 8)).sum(axis=1)),
        center.homologs.depth == 0,
        _compute_covered_means(sites, homologs.covered, columns, 0, 2, 10)[1],
        frequencies[is_own],
        -(frequencies * np.log(frequencies + 1e-9)).sum(axis=1),
    ]
    mutant_closeness = closeness[site, mutant]
    variant_features = [
        mutant_closeness,
        mutant_closeness > 0,
        mutant_closeness >= 5,
        (closeness @ SIMILARITY)[site, mutant],
        *(
            compute_nearest_distance(is_own | (closeness >= level), site, mutant)
            for level in (1, 3, 5, 7)
        ),
        np.sqrt(frequencies[site, mutant]),
        center.homologs.values[site, mutant] >> 3,
        (frequencies @ DISTANCE)[site, mutant],
    ]
    return site_features, variant_features


def _describe_mammals(
    context: Conservation, center: Conservation, sites: Sites, mutant: Indexes
) -> tuple[list[NDArray[Any]], list[NDArray[Any]]]:
    """Every column is 0 where no mammal covers the position or, for a window, its neighbours."""
    mammals, site = context.mammals, sites.site_index
    differing_count = np.einsum("ij->i", mammals.values)
    distinct_count = np.einsum("ij->i", (mammals.values > 0).view(np.uint8))
    columns = [
        mammals.depth,
        distinct_count > 0,
        np.sqrt(distinct_count, dtype=np.float32),
        np.sqrt(differing_count / np.maximum(mammals.depth, 1), dtype=np.float32),
    ]
    counts, is_covered = center.mammals.values, center.mammals.covered
    is_own = _ONE_HOT[center.residues] > 0
    site_features = [
        *_compute_covered_means(sites, mammals.covered, columns, 0, 1, 4, 10, CONSERVATION_REACH),
        np.sqrt(center.mammals.depth, dtype=np.float64) * (distinct_count[sites.center] == 0),
    ]
    log_counts = np.log1p(counts, dtype=np.float64)
    variant_features = [
        log_counts[site, mutant],
        counts[site, mutant] > 0,
        counts[site, mutant] >= 3,
        (log_counts @ SIMILARITY)[site, mutant],
        *(
            is_covered[site] * compute_nearest_distance(is_own | (counts >= count), site, mutant)
            for count in (1, 3)
        ),
    ]
    return site_features, variant_features


def _compute_covered_means(
    sites: Sites, covered: NDArray[np.bool_], columns: list[NDArray[Any]], *reaches: int
) -> tuple[Floats, Floats]:
    """Return the covered fraction of each window, and the means of `columns` over that part."""
    windows = sites.compute_window_means([covered, *(covered * c for c in columns)], *reaches)
    means = windows[..., 1:] / np.maximum(windows[..., :1], 1e-9)
    return windows[..., 0], means.reshape(len(means), -1)


def compute_go_features(log_odds: Floats, term_count: Floats, protein: Indexes) -> FeatureBlock:
    """Describe proteins by their LGO and number of terms. `protein` has one index per variant."""
    divisor = np.maximum(term_count, 1)
    site_features = np.column_stack(
        [np.arcsinh(log_odds / 20), log_odds / divisor, np.log(divisor)]
    )
    return FeatureBlock(
        site_features, protein, np.empty((len(protein), 0)), term_count[protein] > 0
    )


def _build_block(
    site_features: list[NDArray[Any]],
    site_index: Indexes,
    variant_features: list[NDArray[Any]],
    is_known: NDArray[np.bool_],
) -> FeatureBlock:
    # Column-major storage makes each feature one contiguous write.
    site_matrix, variant_matrix = (
        np.vstack([column.T for column in columns], dtype=np.float64).T
        for columns in (site_features, variant_features)
    )
    return FeatureBlock(site_matrix, site_index, variant_matrix, is_known)
