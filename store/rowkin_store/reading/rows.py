"""New rows from a request, read by the rules of the dataset that a clustering was fitted on."""

from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any

import pyarrow as pa

from rowkin.errors import InvalidInput
from rowkin.features.columns import Column
from rowkin_store.reading.columns.gaps import GAPS_AMONG_NUMBERS, is_gap
from rowkin_store.reading.columns.profile import LARGEST_NUMBER
from rowkin_store.reading.columns.rule import ColumnRule
from rowkin_store.reading.formats.json_records import text_array


def read_rows(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[Column], rules: Mapping[str, ColumnRule]
) -> pa.RecordBatch:
    """Convert JSON records to one batch with the given `columns`, as if they had been in the dataset's file.

    `rules` are the dataset's, by column name. Fields that name none of the columns are ignored. Raises `InvalidInput`
    if a row lacks a column, or has a cell that the column cannot hold.
    """
    arrays = {}
    for column in columns:
        try:
            cells = [row[column.name] for row in rows]
        except KeyError:
            place = next(place for place, row in enumerate(rows) if column.name not in row)
            raise InvalidInput(f"Row {place} lacks the column {column.name!r}. Give it, as null if unknown.") from None
        rule = rules[column.name]
        arrays[column.name] = rule.interpret(_read_column(cells, column, rule))
    return pa.record_batch(arrays)


def _read_column(cells: list[Any], column: Column, rule: ColumnRule) -> pa.Array:
    if column.holds == "vectors":
        return _read_vectors(cells, column)
    is_basket = column.holds == "items"
    if any(cell is not None and isinstance(cell, list) != is_basket for cell in cells):
        expected = "a list of items" if is_basket else "one value"
        raise InvalidInput(f"Column {column.name!r} takes {expected} in each row.")
    if is_basket:
        baskets = [[_as_text(item) for item in cell or []] for cell in cells]
        return text_array(column.name, baskets).cast(pa.list_(pa.string()))
    if column.holds == "text":
        text = text_array(column.name, list(map(_as_text, cells)))
        if rule.reading != "text":  # A tick box whose ticks were numbers.
            rule = ColumnRule(reading="text", gaps=[*GAPS_AMONG_NUMBERS, *rule.gaps])
        return rule.apply(text.cast(pa.string()))
    return _read_numbers_or_times(cells, column, rule)


def _read_vectors(cells: list[Any], column: Column) -> pa.Array:
    """As in a file, an empty list is a gap, and so is one that holds a gap."""
    vectors = []
    for place, cell in enumerate(cells):
        numbers = [] if cell is None else cell
        expected = f"Column {column.name!r} takes a list of {column.width:,} numbers, or null"
        if not isinstance(numbers, list) or not {int, float, NoneType}.issuperset(map(type, numbers)):
            raise InvalidInput(f"{expected}. Row {place} has something else.")
        if numbers and len(numbers) != column.width:
            raise InvalidInput(f"{expected}. The list in row {place} has {len(numbers):,}.")
        if None in numbers:
            numbers = []
        _check_magnitudes(numbers, column)
        vectors.append(list(map(float, numbers)) or None)
    return pa.array(vectors, pa.list_(pa.float64()))


def _check_magnitudes(numbers: list[Any], column: Column) -> None:
    if not all(number is None or abs(number) <= LARGEST_NUMBER for number in numbers):
        raise InvalidInput(f"Column {column.name!r} holds a number that is not finite, or beyond 1e100. Send null.")


def _read_numbers_or_times(cells: list[Any], column: Column, rule: ColumnRule) -> pa.Array:
    """In a column of numbers, a JSON number is taken as it is. Any other cell is parsed as text."""
    holds_numbers = column.holds == "numbers"
    numbers = [cell if holds_numbers and type(cell) in (int, float) else None for cell in cells]
    _check_magnitudes(numbers, column)
    if rule.reading == "typed":  # The file had no text to show a notation.
        rule = ColumnRule(reading="point" if holds_numbers else "day_first", gaps=rule.gaps)

    if holds_numbers and numbers.count(None) == cells.count(None):  # There is no text to parse.
        values = pa.array([None if number is None else float(number) for number in numbers], pa.float64())
    else:
        texts = [_as_text(cell) if number is None else None for cell, number in zip(cells, numbers, strict=True)]
        parsed, value_type = _parse(texts, column, rule)
        merged = [value if number is None else float(number) for value, number in zip(parsed, numbers, strict=True)]
        values = pa.array(merged, value_type)
    values, _ = rule.without_sentinels(values, values.type)
    return values


def _parse(texts: list[str | None], column: Column, rule: ColumnRule) -> tuple[list[Any], pa.DataType]:
    """The value of each text, and the values' Arrow type. A text that is neither a value nor a gap is refused."""
    parsed = ColumnRule(reading=rule.reading).apply(text_array(column.name, texts).cast(pa.string()))
    values = parsed.to_pylist()
    for text, value in zip(texts, values, strict=True):
        if text is not None and value is None and not is_gap(text.strip()) and text.strip() not in rule.gaps:
            raise InvalidInput(
                f"Column {column.name!r} holds {column.holds}, and {text[:60]!r} is not one. Send null for a gap."
            )
    return values, parsed.type


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    if cell is None or isinstance(cell, str):
        return cell
    return str(cell).removesuffix(".0")
