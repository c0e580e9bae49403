"""Gene Ontology terms, and Capriotti and Altman's log-odds score of them (LGO)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from os.path import isfile
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldsense.datasets.gene_ontology import get_go_table_path
from foldsense.datasets.reference import REFERENCE_DIRECTORY
from foldsense.errors import InputError, UsageError
from foldsense.formats.text import read_lines
from foldsense.numerics.metrics import group_row_indices
from foldsense.runtime import log
from foldsense.storage.protein_table import read_protein_rows

Terms = NDArray[np.int32]
"""Distinct terms by number, ascending: GO:0005515 is 5515."""

NO_TERMS: Terms = np.empty(0, dtype=np.int32)
PROPAGATED_TABLE = REFERENCE_DIRECTORY / "go_propagated.parquet"
"""Each reference protein's packaged annotations with their ancestors, as 32-bit integers."""

_TERM = re.compile(r"\bGO[:_] ?(\d{1,7})\b", re.IGNORECASE)
_NEGATED = re.compile(r"\tNOT\b")
_MAX_BYTES = 16 << 20


class Ontology:
    """The terms and the human annotations: the packaged ones, or those of the data directory."""

    def __init__(self) -> None:
        self._terms_path = get_go_table_path("go_terms")
        self._annotations_path = get_go_table_path("go_annotations")
        self._ancestors: dict[int, frozenset[int]] = {}
        self._by_accession: dict[str | None, Terms] = {None: NO_TERMS}

    @cached_property
    def _terms(self) -> pl.DataFrame:
        table = pl.read_parquet(self._terms_path, glob=False)
        parents = pl.concat_str("is_a", "part_of", separator=",", ignore_nulls=True)
        return table.select(number=_parse_number("go_id"), parents=parents)

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {number: row for row, number in enumerate(self._terms["number"].to_list())}

    @cached_property
    def _annotations(self) -> dict[str, list[int]]:
        table = pl.read_parquet(self._annotations_path, glob=False)
        return dict(table.group_by("accession").agg(_parse_number("go_id")).iter_rows())

    def __contains__(self, term: int) -> bool:
        return term in self._rows

    def propagate_terms(self, terms: Iterable[int]) -> Terms:
        """Add every ancestor by `is_a` and `part_of`, and drop unknown terms."""
        propagated = frozenset().union(*map(self._collect_ancestors, terms))
        return np.sort(np.fromiter(propagated, dtype=np.int32, count=len(propagated)))

    def propagate_annotations(self, accession: str) -> Terms:
        """Return a human protein's annotations with their ancestors."""
        return self.propagate_terms(self._annotations.get(accession, ()))

    def load_terms(self, accessions: Sequence[str | None]) -> list[Terms]:
        """Return each human protein's propagated terms. An unknown protein has none."""
        missing = {name for name in accessions if name and name not in self._by_accession}
        if self._terms_path.parent == self._annotations_path.parent == REFERENCE_DIRECTORY:
            for accession, (content,) in read_protein_rows([PROPAGATED_TABLE], missing).items():
                self._by_accession[accession] = np.frombuffer(content, "<i4")
        for accession in missing - self._by_accession.keys():
            self._by_accession[accession] = self.propagate_annotations(accession)
        return [self._by_accession[accession] for accession in accessions]

    def _collect_ancestors(self, term: int) -> frozenset[int]:
        if term not in self._ancestors:
            if term not in self._rows:
                return frozenset()
            parents = map(int, _TERM.findall(self._terms["parents"][self._rows[term]]))
            self._ancestors[term] = frozenset([term]).union(*map(self._collect_ancestors, parents))
        return self._ancestors[term]


@cache
def get_ontology() -> Ontology:
    """Return this process's copy of the ontology."""
    return Ontology()


def read_terms(argument: str | Sequence[str]) -> Terms:
    """Read the `--go` argument, which is terms or a file of them, and propagate the terms."""
    text = argument if isinstance(argument, str) else ",".join(argument)
    if isfile(text):
        lines = (line for line in read_lines(text, limit=_MAX_BYTES) if not _NEGATED.search(line))
        numbers = [number for line in lines for number in _TERM.findall(line)]
        if not numbers:
            raise InputError(f"{text} holds no GO term, like GO:0005515")
    else:
        numbers = _TERM.findall(text)
        if not numbers or _TERM.sub("", text).strip(",; \t\r\n"):
            raise UsageError(f"--go takes terms like GO:0005515,GO:0005634 or a file, not {text!r}")
    terms = set(map(int, numbers))
    if unknown := sorted(term for term in terms if term not in get_ontology()):
        names = ", ".join(f"GO:{term:07}" for term in unknown[:5])
        if len(unknown) == len(terms):
            raise InputError(f"the Gene Ontology in use does not have {names}")
        log.warning("Leaving out %d GO terms that are unknown or obsolete: %s", len(unknown), names)
    return get_ontology().propagate_terms(terms)


@dataclass(frozen=True)
class GoScore:
    """Each term's log2 odds of disease (equation 2 of the supplement)."""

    terms: Terms
    log_odds: NDArray[np.float32]

    def get_term_log_odds(self, terms: Terms) -> NDArray[np.float32]:
        """Return each term's log odds, which is 0 for a term that training never saw."""
        return self._log_odds_by_number.take(terms, mode="clip")

    @cached_property
    def _log_odds_by_number(self) -> NDArray[np.float32]:
        """The last element is 0, and stands for every higher number."""
        table = np.zeros(self.terms.max(initial=0) + 2, dtype=np.float32)
        table[self.terms] = self.log_odds
        return table

    def __call__(self, terms: Terms) -> float:
        """Return the LGO of a protein with these `terms`."""
        return float(self.get_term_log_odds(terms).sum(dtype=np.float64))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays under their stored keys."""
        return {"go_terms": self.terms, "go_log_odds": self.log_odds}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "GoScore":
        """Undo `to_arrays`."""
        return cls(arrays["go_terms"], arrays["go_log_odds"])


def fit_go_score(
    terms: Sequence[Terms], protein: NDArray[Any], label: NDArray[Any], cluster: NDArray[Any]
) -> tuple[GoScore, NDArray[np.float64]]:
    """Fit the score, and return it with each labelled variant's LGO from the other clusters alone.

    `terms` has one entry per protein. The arrays have one value per variant, and `protein` indexes
    `terms`. Train on the second result: a test protein's score has not seen its own cluster either.
    """
    counts = np.zeros((len(terms), 2))
    np.add.at(counts, (protein, label), 1)
    distinct_terms, term_index = np.unique(np.concatenate([NO_TERMS, *terms]), return_inverse=True)
    indexes = np.split(term_index, np.cumsum([len(protein_terms) for protein_terms in terms])[:-1])
    term_counts, total = np.zeros((len(distinct_terms), 2)), counts.sum(axis=0)
    for index, count in zip(indexes, counts, strict=True):
        term_counts[index] += count

    held_out, cluster_counts = np.zeros(len(terms)), np.zeros_like(term_counts)
    for rows in group_row_indices(cluster):
        members = np.unique(protein[rows])
        for member in members:
            cluster_counts[indexes[member]] += counts[member]
        remaining_total = total - counts[members].sum(axis=0)
        for member in members:
            remaining = term_counts[indexes[member]] - cluster_counts[indexes[member]]
            held_out[member] = _compute_log_odds(remaining, remaining_total).sum()
        for member in members:
            cluster_counts[indexes[member]] = 0
    log_odds = _compute_log_odds(term_counts, total).astype(np.float32)
    return GoScore(distinct_terms, log_odds), held_out[protein]


def _compute_log_odds(
    counts: NDArray[np.float64], total: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The classes are scaled to one size before the pseudo-count, so an unseen term gives 0."""
    smoothed = counts * (total.mean() / np.maximum(total, 1)) + 1
    return np.asarray(np.log2(smoothed[:, 1] / smoothed[:, 0]))


def _parse_number(column: str) -> pl.Expr:
    return pl.col(column).str.slice(3).cast(pl.Int32)
