"""New rows from a request, read by the rules of the dataset that a clustering was fitted on."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from rowkin.columns import Column
from rowkin.errors import InvalidInput
from rowkin_store.reading.readings import is_gap
from rowkin_store.reading.records import text_array
from rowkin_store.reading.rules import Rule


def read_rows(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[Column], rules: Mapping[str, Rule]
) -> pa.RecordBatch:
    arrays = {}
    for column in columns:
        try:
            values = [row[column.name] for row in rows]
        except KeyError:
            place = next(place for place, row in enumerate(rows) if column.name not in row)
            raise InvalidInput(f"Row {place} lacks the column {column.name!r}. Give it, as null if unknown.") from None
        arrays[column.name] = _cells(values, column, rules[column.name])
    return pa.record_batch(arrays)


def _cells(values: list[Any], column: Column, rule: Rule) -> pa.Array:
    is_basket = column.holds == "items"
    if any(value is not None and isinstance(value, list) != is_basket for value in values):
        raise InvalidInput(
            f"Column {column.name!r} takes {'a list of items' if is_basket else 'one value'} in each row."
        )
    if is_basket:
        return text_array(column.name, [[_spelled(item) for item in value or []] for value in values]).cast(
            pa.list_(pa.string())
        )
    if column.holds == "text":
        return rule.apply(text_array(column.name, list(map(_spelled, values))).cast(pa.string()))
    is_plain = [value is None or (column.holds == "numbers" and type(value) in (int, float)) for value in values]
    if any(
        plain and value is not None and not abs(value) <= 1e100 for plain, value in zip(is_plain, values, strict=True)
    ):
        raise InvalidInput(f"Column {column.name!r} holds a number that is not finite, or beyond 1e100. Send null.")
    if all(is_plain) and column.holds == "numbers":
        numbers = [None if value is None else float(value) for value in values]
        return rule.without_sentinels(pa.array(numbers, pa.float64()), pa.float64())[0]
    if rule.reading == "typed":
        rule = Rule(reading="point" if column.holds == "numbers" else "day_first", gaps=rule.gaps)
    words = [None if plain else _spelled(value) for plain, value in zip(is_plain, values, strict=True)]
    parsed = Rule(reading=rule.reading).apply(text_array(column.name, words).cast(pa.string()))
    cells = parsed.to_pylist()
    for word, cell in zip(words, cells, strict=True):
        if word is not None and cell is None and not is_gap(word.strip()) and word.strip() not in rule.gaps:
            raise InvalidInput(
                f"Column {column.name!r} holds {column.holds}, and {word[:60]!r} is not one. Send null for a gap."
            )
    kept = [
        float(value) if plain and value is not None else cell
        for plain, value, cell in zip(is_plain, values, cells, strict=True)
    ]
    return rule.without_sentinels(pa.array(kept, parsed.type), parsed.type)[0]


def _spelled(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, str) else str(value).removesuffix(".0")
