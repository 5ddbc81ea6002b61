"""Labels that come from a column: `truth`, and the partitions of a `validate` job."""

from dataclasses import replace

import numpy as np

from rowkin.arrays import LABEL, Ints
from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.cells import as_text
from rowkin.features.table import Table
from rowkin.partition import Partition, Sizes
from rowkin.results import DROPPED, OUTLIER
from rowkin.source import Source
from rowkin.specs.checks import MAX_CLASSES


def read_classes(source: Source, name: str) -> tuple[Ints, list[str]]:
    """Each row's class, or `DROPPED` for a gap, and the classes' names."""
    codes: dict[str, int] = {}
    parts = []
    for batch in source.batches([name]):
        values, positions = as_text(batch[name])
        known = [codes.setdefault(value, len(codes)) for value in values.to_pylist()]
        if len(codes) > MAX_CLASSES:
            raise TooLarge(f"Column {name!r} has more than {MAX_CLASSES:,} different values, too many for labels.")
        parts.append(np.array([*known, DROPPED], LABEL)[positions])
    return np.concatenate(parts), list(codes)


def given_partition(table: Table, source: Source, name: str) -> Partition:
    labels, names = read_classes(source, name)
    labels[labels == DROPPED] = OUTLIER
    if "-1" in names and source.column(name).minimum in (None, -1) and "0" in names:
        labels[labels == names.index("-1")] = OUTLIER
    labels[table.dropped] = DROPPED
    partition = Partition.numbered(table, labels, Sizes.of(labels, table.weights), variant=name)
    if not partition.k:
        raise InvalidInput(f"Column {name!r} gives no label to any of the rows that are used.")
    numbers = partition.numbering[:-2].tolist()
    return replace(partition, names=[names[numbers.index(cluster)] for cluster in range(partition.k)])
