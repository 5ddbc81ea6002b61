"""Market baskets: one transaction a line, or pairs of a transaction and an item."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.arrow import spelled
from rowkin.errors import InvalidInput
from rowkin_store.reading.cells import Cells
from rowkin_store.reading.options import ReadOptions
from rowkin_store.reading.readings import GAPS
from rowkin_store.reading.rules import without_gaps
from rowkin_store.reading.text import DELIMITERS, END_BYTES, given_delimiter, records


def open_baskets(path: Path, options: ReadOptions, notes: list[str]) -> Cells:
    with path.open(encoding="utf-8", errors="replace") as file:
        head = file.read(END_BYTES)
    commonest = max(DELIMITERS, key=head.count)
    delimiter = given_delimiter(options) or (commonest if 20 * head.count(commonest) > head.count("\n") else " ")
    notes.append(f"Read one basket from each line, with items split at {delimiter!r}.")
    gaps = {"", *options.missing}

    def batches() -> Iterator[pa.RecordBatch]:
        lines = (row for line, _, row in records(path, delimiter, strict=True) if line > (options.header_row or 0))
        baskets = filter(None, ([item for item in map(str.strip, row) if item not in gaps] for row in lines))
        while some := list(islice(baskets, 50_000)):
            yield pa.record_batch({"items": pa.array(some, pa.list_(pa.string()))})

    return Cells(["items"], batches, notes=notes)


def group_pairs(cells: Cells, options: ReadOptions) -> Cells:
    """One row for each transaction, in order of first appearance."""
    if len(cells.names) != 2:
        raise InvalidInput(
            f"`layout=pairs` needs two columns, a transaction and an item; there are {len(cells.names)}."
        )
    gaps = (GAPS - {"NA"}).union(options.missing).difference(options.keep)
    parts = [[without_gaps(spelled(column), gaps) for column in batch.columns] for batch in cells.batches()]
    owners, items = (pa.chunked_array([part[j] for part in parts], pa.string()).combine_chunks() for j in (0, 1))
    if (orphan := pc.index(pc.and_(owners.is_null(), items.is_valid()), True).as_py()) >= 0:
        raise InvalidInput(f"On {cells.locate(orphan)} an item has no transaction. Give every item one.")
    coded = pc.dictionary_encode(owners)
    numbers = coded.indices.filter(items.is_valid()).to_numpy()
    starts = np.append(0, np.cumsum(np.bincount(numbers, minlength=len(coded.dictionary))))
    baskets = pa.ListArray.from_arrays(
        starts.astype(np.int32), items.drop_null().take(np.argsort(numbers, kind="stable"))
    )
    ids = pa.DictionaryArray.from_arrays(np.arange(len(baskets), dtype=np.int32), coded.dictionary)
    table = pa.record_batch({"transaction_id": ids, "items": baskets})
    notes = [*cells.notes, f"Grouped {len(numbers):,} pairs into {len(baskets):,} baskets."]
    return Cells(table.schema.names, lambda: [table], notes=notes)
