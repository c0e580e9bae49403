"""Provide the evidence on a run's proteins: structures, profiles and GO terms.

The modules behind an option are imported only when that option is used, to keep start-up short.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldsense.errors import UsageError
from foldsense.evidence.go import Terms, get_ontology, read_terms
from foldsense.formats.text import Source
from foldsense.proteins.protein import Protein
from foldsense.proteins.variants import Variants
from foldsense.runtime import Runtime, log

if TYPE_CHECKING:
    from foldsense.evidence.profile import Profile
    from foldsense.evidence.profile_sources import AlignedProfiles, SearchedProfiles
    from foldsense.structure.collection import StructureCollection
    from foldsense.structure.environment import Environment


@dataclass(frozen=True)
class EvidenceOptions:
    """The `--structure`, `--chain`, `--msa`, `--homologs` and `--go` options."""

    structure: Source | None = None
    chain: str | None = None
    msa: Source | None = None
    homologs: Source | None = None
    go: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.chain is not None and self.structure is None:
            raise UsageError("--chain picks a chain of --structure, so give that too")


class EvidenceProvider:
    """Answers every model's queries for structures, profiles and GO terms."""

    def __init__(self, options: EvidenceOptions, runtime: Runtime) -> None:
        self.options, self.runtime = options, runtime
        self._user_terms = None if options.go is None else read_terms(options.go)
        self._aligned: AlignedProfiles | None = None
        if options.msa is not None:
            from foldsense.evidence import profile_sources

            self._aligned = profile_sources.AlignedProfiles(options.msa)
        self._get_remote_structures = lru_cache(maxsize=16)(self._fetch_structures)
        self._has_warned_of_terms = False

    def prepare(self, proteins: Sequence[Protein]) -> None:
        """Do the work that is cheaper for many proteins at once, such as the homologue search."""
        if self._user_terms is not None and len(proteins) > 1 and not self._has_warned_of_terms:
            log.warning("The terms of --go stand for each of the %d proteins", len(proteins))
            self._has_warned_of_terms = True
        self._shared_structures  # noqa: B018 (A bad file is refused before any long job.)
        if self._searched is not None:
            self._searched.prepare([p for p in proteins if self._get_aligned_profile(p) is None])

    def get_profile(self, protein: Protein) -> Profile | None:
        """Return the profile from `--msa` if that covers the protein, or else from `--homologs`."""
        if (profile := self._get_aligned_profile(protein)) is not None:
            return profile
        return None if self._searched is None else self._searched.get_profile(protein)

    def load_go_terms(self, proteins: Sequence[Protein]) -> list[Terms]:
        """Return the terms of `--go`, or else those of each protein's gene, with ancestors."""
        if self._user_terms is not None:
            return [self._user_terms] * len(proteins)
        return get_ontology().load_terms([protein.accession for protein in proteins])

    def get_structures(self, protein: Protein) -> StructureCollection | None:
        """Return the structures in which to look for a protein, or None with no `--structure`."""
        if self.options.structure is None:
            return None
        return self._shared_structures or self._get_remote_structures(protein)

    def get_environment(
        self, protein: Protein, index: NDArray[np.intp], *, paper_recipe: bool = False
    ) -> Environment | None:
        """Return the 3D environment of 0-based positions, or None with no `--structure`."""
        if (structures := self.get_structures(protein)) is None:
            return None
        return structures.compute_environment(protein, index, paper_recipe=paper_recipe)

    def build_structure_columns(self, groups: Sequence[Variants]) -> pl.DataFrame | None:
        """Return `STRUCTURE_SCHEMA`, one row per variant, or None with no structure."""
        if self.options.structure is None:
            return None
        from foldsense.structure.columns import STRUCTURE_SCHEMA, build_structure_frame

        frames = [
            build_structure_frame(structures, group)
            for group in groups
            if len(group) and (structures := self.get_structures(group.protein))
        ]
        return pl.concat([pl.DataFrame(schema=STRUCTURE_SCHEMA), *frames], rechunk=True)

    def _get_aligned_profile(self, protein: Protein) -> Profile | None:
        return None if self._aligned is None else self._aligned.get_profile(protein)

    @cached_property
    def _searched(self) -> SearchedProfiles | None:
        if self.options.homologs is None:
            return None
        from foldsense.datasets.catalog import get_homolog_database
        from foldsense.evidence.profile_sources import SearchedProfiles

        database = get_homolog_database(self.options.homologs, offline=self.runtime.offline)
        return SearchedProfiles(database, self.runtime)

    @cached_property
    def _shared_structures(self) -> StructureCollection | None:
        """The structures of the whole run, or None where a service gives each protein its own."""
        if self.options.structure is None:
            return None
        from foldsense.structure.collection import StructureCollection

        spec = os.fspath(self.options.structure)
        if not os.path.exists(spec):
            from foldsense.datasets.structures import is_remote

            if is_remote(spec):
                return None if spec.isalpha() else self._fetch_structures()
        return StructureCollection(Path(spec), self.options.chain)

    def _fetch_structures(self, *proteins: Protein) -> StructureCollection:
        from foldsense.datasets.structures import explain_missing_model, fetch_structures
        from foldsense.structure.collection import StructureCollection

        spec = str(self.options.structure)
        paths = fetch_structures(spec, proteins, offline=self.runtime.offline)
        reason = explain_missing_model(spec, proteins)
        return StructureCollection(paths, self.options.chain, missing_reason=reason)
