"""Parquet tables with one row of byte strings per protein, read by key."""

import functools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import polars as pl

from foldsense.errors import StorageError
from foldsense.storage.atomic import write_atomically

ProteinRow = tuple[bytes, ...]

_ROW_GROUP_SIZE = 128
"""Proteins per row group, which is the unit of decompression."""
_MAX_KEYS_BY_EQUALITY = 8
"""Up to this many keys are matched one by one, which lets Polars skip the other row groups."""


def write_protein_table(
    path: Path, rows: Mapping[str, ProteinRow], columns: Sequence[str], compression_level: int = 19
) -> None:
    """Write `rows` sorted by key. Each column is entropy-coded separately, by Zstandard."""
    table = pl.DataFrame(
        [(key, *rows[key]) for key in sorted(rows)],
        {"key": pl.String, **dict.fromkeys(columns, pl.Binary)},
        orient="row",
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as partial_path:
        table.write_parquet(
            partial_path, compression_level=compression_level, row_group_size=_ROW_GROUP_SIZE
        )


def read_protein_rows(paths: Sequence[Path], keys: Collection[str]) -> dict[str, ProteinRow]:
    """Return the row of each of `keys` that one of the tables at `paths` holds."""
    if not paths or not keys:
        return {}
    if len(keys) <= _MAX_KEYS_BY_EQUALITY:
        is_requested = functools.reduce(pl.Expr.or_, (pl.col("key") == key for key in keys))
    else:
        is_requested = pl.col("key").is_in(list(keys))
    try:
        table = pl.scan_parquet(list(paths), glob=False).filter(is_requested).collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise StorageError(f"a table in {paths[0].parent} is damaged: {error}") from error
    found_keys, *columns = (column.to_list() for column in table)
    return dict(zip(found_keys, zip(*columns, strict=True), strict=True))
