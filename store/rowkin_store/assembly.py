"""Joins datasets that have the same columns, one below another, into a new dataset."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.arrow import coded, spelled
from rowkin.features.source import Source
from rowkin_store import datasets, uploads
from rowkin_store.blobs import Blobs
from rowkin_store.datasets import StoredDataset
from rowkin_store.idempotency import IdempotentRequest
from rowkin_store.reading.columns.gaps import GAPS
from rowkin_store.reading.columns.rule import CATEGORY, Stated
from rowkin_store.reading.columns.spellings import FEW_CATEGORIES
from rowkin_store.reading.ingest import Ingested, ingest_table
from rowkin_store.reading.options import ReadLimits, ReadOptions
from rowkin_store.reading.raw_table import Declared, RawTable
from rowkin_store.store import Store

_STORED_TYPES = {
    "numbers": pa.float64(),
    "text": CATEGORY,
    "times": pa.timestamp("us"),
    "items": pa.list_(pa.string()),
    "vectors": pa.list_(pa.float64()),
}


def assemble(store: Store, request: IdempotentRequest, name: str, part_ids: list[str]) -> str:
    """Join the parts in order, and return the new dataset's id. Each column's kind is decided anew from them all."""
    with store.database.reading() as connection:
        parts = [datasets.get(connection, request.workspace, part_id) for part_id in part_ids]
    _check_size(store, parts)
    with uploads.scratch(store.settings) as folder:
        table = Path(folder, "table")
        ingested = join(parts, store.blobs, table, store.settings.read_limits)
        return uploads.add_dataset(store, request, name, ingested, table, originals=[])


def join(parts: list[StoredDataset], blobs: Blobs, target: Path, limits: ReadLimits) -> Ingested:
    """Write the parts' stored values to `target`, and decide what they mean as if they had been one file."""
    sources = [part.stored_source(blobs) for part in parts]
    names = _common_columns(sources)
    types = {name: _common_type(sources, name) for name in names}
    stated = {name: _stated(parts, sources, name) for name in names}
    joined = RawTable(
        names,
        partial(_joined_batches, sources, types, stated),
        notes=[f"Joined {len(parts)} parts."],
        declared={j: _declared(sources, name, stated[name]) for j, name in enumerate(names)},
    )
    # The parts' gaps are null already, so text that is spelled like a gap was kept on purpose.
    keep = sorted(GAPS - {""}) + [f"{name}:{cell}" for name in names for cell in stated[name].keep]
    text = [name for name in names if stated[name].is_text]
    ingested = ingest_table(joined, target, ReadOptions().model_copy(update={"keep": keep, "text": text}), limits)
    for name, rule in ingested.rules.items():
        holds = _holds_in_parts(sources, name)
        if len(holds) > 1 and not (rule.meaning and rule.meaning.gives_text):
            raise _mixed(name, holds)
        # New rows are to be read as the parts' files were.
        first = parts[0].rules[name]
        if first.reading != "text" and types[name] != CATEGORY:
            rule.reading = first.reading
            rule.gaps = first.gaps
        elif first.reading == rule.reading == "text":
            rule.gaps = sorted({*rule.gaps, *first.gaps} - set(stated[name].keep) - _kept_gaps(parts, name))
        rule.stated = stated[name]
    return ingested


def _kept_gaps(parts: list[StoredDataset], name: str) -> set[str]:
    """The usual spellings of a gap that some part took for values, as NA among countries."""
    rules = [part.rules[name] for part in parts]
    return {gap for rule in rules if rule.reading == "text" for gap in GAPS.difference(rule.gaps)}


def _check_size(store: Store, parts: list[StoredDataset]) -> None:
    """A part may be listed many times, so a small request could otherwise fill the disk."""
    limits = store.settings
    cells = sum(part.rows * len(part.columns) for part in parts)
    if cells > limits.max_cells:
        raise TooLarge(f"The parts have {cells:,} cells; the limit is {limits.max_cells:,}. Join fewer.")
    size = 0
    for path, times in Counter(part.table_path for part in parts).items():
        with store.blobs.open(path) as file:
            size += times * file.size()
    if size > limits.max_decompressed_bytes:
        raise TooLarge(f"The parts have {size:,} bytes; the limit is {limits.max_decompressed_bytes:,}. Join fewer.")


def _common_columns(sources: list[Source]) -> list[str]:
    """The names of the columns, in the first part's order."""
    names = [column.name for column in sources[0].columns]
    for source in sources:
        unshared = {column.name for column in source.columns} ^ set(names)
        if unshared:
            raise InvalidInput(f"The column {min(unshared)!r} is in only some parts. Give them all the same columns.")
    return names


def _common_type(sources: list[Source], name: str) -> pa.DataType:
    """A few numbers may join text, in case they are the steps of a scale whose labelled ends are in other parts."""
    holds = _holds_in_parts(sources, name)
    if holds == ["numbers", "text"] and all(source.column(name).distinct <= FEW_CATEGORIES for source in sources):
        return CATEGORY
    if len(holds) > 1:
        raise _mixed(name, holds)
    return _STORED_TYPES[holds[0] if holds else "text"]


def _holds_in_parts(sources: list[Source], name: str) -> list[str]:
    """A part in which the column is empty has no say."""
    columns = [source.column(name) for source in sources]
    return sorted({column.holds for column in columns if column.distinct})


def _mixed(name: str, holds: list[str]) -> InvalidInput:
    return InvalidInput(f"Column {name!r} holds {' and '.join(holds)} in its parts. Upload them with `text=`.")


def _stated(parts: list[StoredDataset], sources: list[Source], name: str) -> Stated:
    """An option for any part holds for all. A kind or an order holds if each part that has values declares it."""
    statements = [part.rules[name].stated for part in parts]
    filled = [one for one, source in zip(statements, sources, strict=True) if source.column(name).distinct]
    first = filled[0] if filled else Stated()
    return Stated(
        keep=list(dict.fromkeys(cell for one in statements for cell in one.keep)),
        is_text=any(one.is_text for one in statements),
        kind=first.kind if all(one.kind == first.kind and one.levels == first.levels for one in filled) else None,
        levels=first.levels if all(one.levels == first.levels for one in filled) else None,
    )


def _declared(sources: list[Source], name: str, stated: Stated) -> Declared:
    """What the first part says of the column. Plain numbers may be in any unit, so they join no durations."""
    columns = [source.column(name) for source in sources]
    are_durations = {column.duration for column in columns if column.distinct}
    if len(are_durations) > 1:
        raise InvalidInput(f"Column {name!r} holds durations in only some parts. Upload all with durations, or none.")
    return Declared(label=columns[0].label, unit=columns[0].unit, is_duration=True in are_durations, kind=stated.kind)


def _joined_batches(
    sources: list[Source], types: dict[str, pa.DataType], stated: dict[str, Stated]
) -> Iterator[pa.RecordBatch]:
    names = list(types)
    for source in sources:
        for batch in source.batches(names):
            columns = [_in_order(_cast(batch[name], types[name]), stated[name].levels) for name in names]
            yield pa.record_batch(columns, names=names)


def _cast(cells: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Cells that are all null may be of a type that Arrow cannot cast to the wanted one."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), wanted)
    if wanted == CATEGORY and pa.types.is_floating(cells.type):
        return coded(spelled(cells))
    return cells.cast(wanted)


def _in_order(cells: pa.Array, levels: list[str] | None) -> pa.Array:
    """As a file gives the categories whose order it declares."""
    if not levels or cells.type != CATEGORY:
        return cells
    dictionary = pa.array(levels, pa.string())
    places = pc.index_in(cells.dictionary, dictionary).take(cells.indices)
    return pa.DictionaryArray.from_arrays(places, dictionary, ordered=True)
