"""Read the inputs of `predict`, `train` and `evaluate` as batches of protein changes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from foldsense.errors import InputError
from foldsense.formats.text import Source, read_first_bytes
from foldsense.inputs.annotations import RowQuery
from foldsense.inputs.arguments import is_file
from foldsense.inputs.frames import convert_frame, is_frame
from foldsense.inputs.gene_filter import GeneFilter
from foldsense.inputs.options import InputOptions
from foldsense.inputs.resolver import Resolver
from foldsense.inputs.row_filter import QueryFilter, select_rows
from foldsense.inputs.rows import InputRow, RowSource
from foldsense.inputs.shared_codons import RowBatch, flag_shared_codons
from foldsense.proteins.genome import Genome
from foldsense.proteins.notation import Query, join_words, parse_notation
from foldsense.proteins.protein import RowError

if TYPE_CHECKING:
    from foldsense.inputs.dna_queries import DnaQueryResolver

VariantSource = Source | Iterable[Any] | pl.DataFrame | pl.LazyFrame
"""One variant or path, an iterable of them, or a Polars or pandas frame."""

_BATCH_ROWS = 100_000
_BATCH_CELLS = 1_000_000
_BATCH_CHARACTERS = 32 << 20


@dataclass(frozen=True)
class VariantBatch:
    """Rows of the input, in order. Every batch of a run has the same `extra` columns."""

    inputs: list[str]
    queries: list[Query | RowError]
    extra: pl.DataFrame
    """The carried columns, as text. With none, the frame is empty."""


class CommandLineWords(list[str]):
    """Arguments as a shell split them: `TP53 R175H` is two words, and `-` is standard input."""


def read_variants(
    variants: VariantSource, resolver: Resolver, options: InputOptions | None = None
) -> Iterator[VariantBatch]:
    """Yield the rows that `options` selects, in at least one batch. DNA changes are translated.

    Each item of a list is one row, unless it is a file or the list is `CommandLineWords`.
    """
    options = options or InputOptions()
    gene_filter = None if options.genes is None else GeneFilter(options.genes, resolver)

    @cache
    def open_dna_resolver() -> "DnaQueryResolver":
        from foldsense.inputs.dna_queries import DnaQueryResolver  # Most runs never need it.

        return DnaQueryResolver(resolver, options)

    def translate_rows(rows: Sequence[InputRow]) -> RowBatch:
        if options.assembly:
            assembly = options.genome
            rows = [_apply_assembly(row, assembly) for row in rows]
        protein_changes = [
            row.query
            for row in rows
            if isinstance(row.query, RowError)
            or (
                isinstance(row.query, Query)
                and not (row.query.coding_change or row.query.genomic_change)
            )
        ]
        if len(protein_changes) == len(rows):
            return rows, protein_changes
        return rows, open_dna_resolver().resolve_batch([row.query for row in rows])

    query_filter = QueryFilter(resolver, options, gene_filter)
    with ExitStack() as stack:
        sources = list(_open_sources(variants, resolver, options, gene_filter, stack))
        columns = list(dict.fromkeys(name for source in sources for name in source.columns))
        is_empty = True
        for source in sources:
            batches: Iterable[RowBatch] = flag_shared_codons(
                map(translate_rows, _group_rows(select_rows(source, options)))
            )
            for batch in batches if source.is_filtered else map(query_filter.filter_batch, batches):
                if batch[0]:
                    is_empty = False
                    yield _build_batch(batch, source.columns, columns)
        if is_empty:
            yield _build_batch(([], []), (), columns)


def read_labelled(
    labels: Source | pl.DataFrame, resolver: Resolver, options: InputOptions | None = None
) -> Iterator[tuple[VariantBatch, list[int | None]]]:
    """Yield the rows with their labels: 1 is pathogenic, 0 benign and None uncertain."""
    from foldsense.inputs.labels import find_label_column, parse_label

    name = "the frame" if is_frame(labels) else str(labels)
    source = labels if name in ("the frame", "-") else Path(name)
    column_roles = options.columns if options else None
    for batch in read_variants(source, resolver, options):
        cells = batch.extra[find_label_column(batch.extra.columns, name, column_roles)].fill_null(
            ""
        )
        parsed_labels: list[int | None] = []
        for text, query, cell in zip(batch.inputs, batch.queries, cells, strict=True):
            try:
                parsed_labels.append(parse_label(cell))
            except ValueError:
                if not isinstance(query, RowError):  # A row of totals or units has no label.
                    raise InputError(
                        f"{name} labels {text} {cell[:40]!r}; write 1 or pathogenic, 0 or benign, "
                        "or nothing"
                    ) from None
                parsed_labels.append(None)
        yield batch, parsed_labels


def _open_sources(
    variants: VariantSource,
    resolver: Resolver,
    options: InputOptions,
    gene_filter: GeneFilter | None,
    stack: ExitStack,
) -> Iterator[RowSource]:
    def open_file(source: Path | pl.DataFrame) -> list[RowSource]:
        # Typed variants need neither reader, so the imports are deferred.
        from foldsense.formats.vcf import is_vcf

        if isinstance(source, Path) and is_vcf(read_first_bytes(source)):
            from foldsense.inputs.vcf_rows import open_vcf_rows

            return [open_vcf_rows(source, resolver, options, gene_filter)]
        from foldsense.inputs.table_rows import open_table_rows

        return open_table_rows(source, resolver, options)

    if isinstance(variants, pl.LazyFrame) or is_frame(variants):
        yield from open_file(convert_frame(variants))
        return
    is_command_line = isinstance(variants, CommandLineWords)
    reads_stdin = is_command_line or isinstance(variants, str)
    items: list[Any] = [variants] if isinstance(variants, str | PathLike) else list(variants)
    for are_files, group in groupby(
        items, lambda item: is_file(item) and (reads_stdin or item != "-")
    ):
        if are_files:
            from foldsense.formats.spool import spool_to_disk

            for path in group:
                yield from open_file(stack.enter_context(spool_to_disk(path)))
            continue
        texts = ["" if item is None else str(item) for item in group]
        if is_command_line:
            texts = join_words(texts, resolver.is_known_name)
        yield RowSource((), partial(_iter_typed_rows, texts))


def _apply_assembly(row: InputRow, assembly: Genome) -> InputRow:
    """Use `--assembly` for an Ensembl id, whose sequence depends on it, if the row has none."""
    query = row.query
    if not isinstance(query, Query) or not (query.name or "").upper().startswith(("ENST", "ENSP")):
        return row
    if not isinstance(query, RowQuery):
        query = RowQuery(**{field.name: getattr(query, field.name) for field in fields(query)})
    is_declared = query.genome not in (None, Genome.UNDECLARED)
    return row if is_declared else row._replace(query=replace(query, genome=assembly))


def _iter_typed_rows(texts: Iterable[str]) -> Iterator[InputRow]:
    for text in texts:
        try:
            yield InputRow(text, parse_notation(text))
        except RowError as error:
            yield InputRow(text, error)


def _group_rows(rows: Iterable[InputRow]) -> Iterator[list[InputRow]]:
    group, character_count = [], 0
    for row in rows:
        group.append(row)
        character_count += len(row.text) + sum(map(len, filter(None, row.cells)))
        is_full = len(group) >= _BATCH_ROWS or len(group) * len(row.cells) >= _BATCH_CELLS
        if is_full or character_count >= _BATCH_CHARACTERS:
            yield group
            group, character_count = [], 0
    if group:
        yield group


def _build_batch(
    batch: RowBatch, source_columns: Sequence[str], columns: Sequence[str]
) -> VariantBatch:
    rows, queries = batch
    values = dict(zip(source_columns, zip(*(row.cells for row in rows), strict=True), strict=True))
    absent = [None] * len(rows)
    extra = pl.DataFrame([pl.Series(name, values.get(name, absent), pl.String) for name in columns])
    return VariantBatch([row.text for row in rows], queries, extra)
