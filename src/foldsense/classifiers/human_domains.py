"""The packaged table of the domains of the human reference proteins.

It has one row per prediction, sorted by rank and then accession, so that the best predictions of
a few proteins are read without the rest. `recipes.human_domain_table` builds it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from foldsense.classifiers.base import Domain, SuperfamilyPrediction
from foldsense.datasets.reference import REFERENCE_DIRECTORY

TABLE_PATH = REFERENCE_DIRECTORY / "domains.parquet"
TABLE_MODEL = "fast"
"""The classifier that segmented the proteins, and named the spans that no sequence matches."""
CONFIDENCE_COLUMNS = ("class_confidence", "fold_confidence", "superfamily_confidence")

_SCALES = dict.fromkeys(CONFIDENCE_COLUMNS, 1000) | {"identity": 100, "similarity": 100}
"""These columns are stored as integer multiples of 1 / scale, rounded down."""
_SCHEMA: dict[str, Any] = {
    "accession": pl.String,
    "bounds": pl.List(pl.Int32),
    "rank": pl.Int8,
    "superfamily": pl.String,
    **dict.fromkeys(_SCALES, pl.Float64),
    "nearest_domain": pl.String,
    "method": pl.String,
    "family": pl.String,
}
"""`bounds` holds the 0-based start and stop of each segment."""


def build_table(domains_by_accession: Mapping[str, Sequence[Domain]]) -> pl.DataFrame:
    """Return the stored form of each protein's domains."""
    rows = [
        (
            accession,
            [bound for segment in domain.segments for bound in segment],
            rank,
            prediction.superfamily,
            *prediction.confidences,
            prediction.identity,
            prediction.similarity,
            prediction.nearest_domain,
            prediction.method,
            prediction.family,
        )
        for accession, domains in domains_by_accession.items()
        for domain in domains
        for rank, prediction in enumerate(domain.predictions, start=1)
    ]
    return (
        pl.DataFrame(rows, _SCHEMA, orient="row")
        .with_columns(
            (pl.col(c) * scale + 1e-6).floor().cast(pl.Int16) for c, scale in _SCALES.items()
        )
        .sort("rank", "accession", maintain_order=True)
    )


def scan_predictions(accessions: Sequence[str], top: int) -> pl.LazyFrame:
    """Return the rows of `accessions` up to the rank `top`."""
    rows = pl.scan_parquet(TABLE_PATH, glob=False).filter(
        pl.col("rank") <= top,
        pl.col("accession").is_between(pl.lit(min(accessions)), pl.lit(max(accessions))),
        pl.col("accession").is_in(accessions),
    )
    return scale_columns(rows)


def scale_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Convert the stored integers to fractions."""
    return rows.with_columns((pl.col(column) / scale).round(3) for column, scale in _SCALES.items())


def read_domains(accessions: Sequence[str], top: int) -> dict[str, list[Domain]]:
    """Return the domains of each reference protein, sorted by start."""
    predictions: dict[tuple[str, tuple[int, ...]], list[SuperfamilyPrediction]] = {}
    for row in scan_predictions(accessions, top).collect().to_dicts() if accessions else ():
        key = row["accession"], tuple(row["bounds"])
        predictions.setdefault(key, []).append(_parse_prediction(row))
    domains: dict[str, list[Domain]] = {accession: [] for accession in accessions}
    for (accession, bounds), ranked in predictions.items():
        segments = tuple(zip(bounds[::2], bounds[1::2], strict=True))
        domains[accession].append(Domain(segments, tuple(ranked), ("precomputed",)))
    return domains


def _parse_prediction(row: Mapping[str, Any]) -> SuperfamilyPrediction:
    return SuperfamilyPrediction(
        row["superfamily"],
        (row["class_confidence"], row["fold_confidence"], row["superfamily_confidence"]),
        row["nearest_domain"],
        row["method"],
        row["identity"],
        row["similarity"],
        row["family"],
    )
