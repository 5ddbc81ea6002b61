"""Market baskets: one transaction a line, or pairs of a transaction and an item."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.errors import InvalidInput
from rowkin.features.arrow import spelled
from rowkin_store.reading.columns.gaps import GAPS, without_gaps
from rowkin_store.reading.formats.spaces import ANY_RUN, without_runs
from rowkin_store.reading.formats.text import DELIMITERS, NO_DELIMITER, SAMPLE_BYTES, given_delimiter, split_rows
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.raw_table import RawTable

_BATCH_ROWS = 50_000
_MOST_LINES_PER_DELIMITER = 20
"""A delimiter that is rarer than this is part of some item's name, and the items are split at spaces."""


def open_baskets(path: Path, options: ReadOptions) -> RawTable:
    """Open a UTF-8 file as one column, `items`, with a list for each line that holds any."""
    delimiter = given_delimiter(options) or sniff_item_delimiter(path)
    note = f"Read one basket from each line, with items split at {delimiter!r}."
    if options.delimiter == "space":
        path = without_runs(path, ANY_RUN)
        delimiter = NO_DELIMITER
    header_lines = options.header_row or 0
    gaps = {"", *options.missing}

    def batches() -> Iterator[pa.RecordBatch]:
        rows = (row for line, _, row in split_rows(path, delimiter, strict=True) if line > header_lines)
        baskets = ([item for item in map(str.strip, row) if item not in gaps] for row in rows)
        filled_baskets = filter(None, baskets)
        while batch := list(islice(filled_baskets, _BATCH_ROWS)):
            yield pa.record_batch({"items": pa.array(batch, pa.list_(pa.string()))})

    return RawTable(["items"], batches, notes=[note])


def sniff_item_delimiter(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        sample = file.read(SAMPLE_BYTES)
    commonest = max(DELIMITERS, key=sample.count)
    is_frequent = _MOST_LINES_PER_DELIMITER * sample.count(commonest) > sample.count("\n")
    return commonest if is_frequent else " "


def group_pairs(pairs: RawTable, options: ReadOptions) -> RawTable:
    """From a table of transactions and items to one row for each transaction, in order of first appearance."""
    transactions, items = _read_pairs(pairs, options)
    encoded = pc.dictionary_encode(transactions)
    basket_of_item = encoded.indices.filter(items.is_valid()).to_numpy()
    sizes = np.bincount(basket_of_item, minlength=len(encoded.dictionary))
    offsets = np.append(0, np.cumsum(sizes)).astype(np.int32)
    items_by_basket = items.drop_null().take(np.argsort(basket_of_item, kind="stable"))
    baskets = pa.ListArray.from_arrays(offsets, items_by_basket)
    # As categories, the ids stay text even where they look like numbers.
    ids = pa.DictionaryArray.from_arrays(np.arange(len(baskets), dtype=np.int32), encoded.dictionary)
    batch = pa.record_batch({"transaction_id": ids, "items": baskets})
    notes = [*pairs.notes, f"Grouped {len(basket_of_item):,} pairs into {len(baskets):,} baskets."]
    return RawTable(batch.schema.names, lambda: [batch], notes=notes)


def _read_pairs(pairs: RawTable, options: ReadOptions) -> tuple[pa.Array, pa.Array]:
    """The transaction and the item of every row, as text with null for gaps."""
    if len(pairs.names) != 2:
        raise InvalidInput(
            f"`layout=pairs` needs two columns, a transaction and an item; there are {len(pairs.names)}."
        )
    gaps = (GAPS - {"NA"}).union(options.missing).difference(options.keep)
    transaction_chunks = []
    item_chunks = []
    for batch in pairs.batches():
        transaction_chunks.append(without_gaps(spelled(batch.column(0)), gaps))
        item_chunks.append(without_gaps(spelled(batch.column(1)), gaps))
    transactions = pa.chunked_array(transaction_chunks, pa.string()).combine_chunks()
    items = pa.chunked_array(item_chunks, pa.string()).combine_chunks()
    lacks_transaction = pc.and_(transactions.is_null(), items.is_valid())
    row = pc.index(lacks_transaction, True).as_py()
    if row >= 0:
        raise InvalidInput(f"On {pairs.locate(row)} an item has no transaction. Give every item one.")
    return transactions, items
