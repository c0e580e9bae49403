"""The per-protein data that the reports of `predict` and `scan` share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldsense.pipeline.result import NO_PROTEIN, VariantResult
from foldsense.proteins.protein import Protein
from foldsense.report.domains import serialize_domain
from foldsense.report.tables import list_distinct_items


def parse_residue_indices(variants: pl.Series) -> pl.Series:
    """Return the 0-based index of each single substitution such as `R175H`, or else null."""
    return variants.str.extract(r"^[A-Z](\d+)[A-Z]$").cast(pl.Int64, strict=False) - 1


def group_sites_by_protein(
    result: VariantResult,
) -> Iterator[tuple[Protein, NDArray[np.intp], NDArray[np.intp]]]:
    """Yield each protein, the indices of its single substitutions' rows, and of their residues."""
    sites = pl.DataFrame(
        {
            "protein": result.protein_indices,
            "row": np.arange(len(result.rows)),
            "residue": parse_residue_indices(result.rows["variant"]),
        }
    ).filter(pl.col("protein") != NO_PROTEIN, pl.col("residue").is_not_null())
    groups = sites.group_by("protein", maintain_order=True).agg("row", "residue")
    for protein_index, row_indices, residue_indices in groups.iter_rows():
        yield result.proteins[protein_index], np.array(row_indices), np.array(residue_indices)


def serialize_protein(result: VariantResult, protein: Protein) -> dict[str, Any]:
    """Return the name, length and domains of `protein`."""
    domains = result.domains_by_protein.get(protein, [])
    searched_spans = [(1, len(protein.sequence))] if protein in result.domains_by_protein else []
    return {
        "name": f"{protein.gene} ({protein.id})" if protein.gene else protein.id,
        "length": len(protein.sequence),
        "searchedSpans": searched_spans,
        "domains": [serialize_domain(domain) for domain in domains],
    }


def summarize_evidence(result: VariantResult) -> str:
    """Return the evidence sources that any row used, for the footer."""
    return ", ".join(list_distinct_items(result.rows["evidence"])) or "none"
