"""Labels that come from a column: `truth`, and the partitions of a `validate` job."""

from dataclasses import replace

import numpy as np

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.cells import GAP, as_text
from rowkin.features.columns import Column
from rowkin.features.source import Source
from rowkin.features.table import Table
from rowkin.kernels.arrays import LABEL, Ints
from rowkin.partitions.partition import ClusterSizes, Partition
from rowkin.results import DROPPED, OUTLIER
from rowkin.specs.base import MAX_CLASSES


def read_classes(source: Source, name: str) -> tuple[Ints, list[str]]:
    """(rows,) classes, numbered as they first appear and `DROPPED` for a gap, and each class's value as text."""
    classes: dict[str, int] = {}
    parts = []
    for batch in source.batches([name]):
        values, positions = as_text(batch[name])
        class_of_value = [classes.setdefault(value, len(classes)) for value in values.to_pylist()]
        if len(classes) > MAX_CLASSES:
            raise TooLarge(f"Column {name!r} has more than {MAX_CLASSES:,} different values, too many for labels.")
        labels = np.full(len(positions), DROPPED, LABEL)
        has_value = positions != GAP
        labels[has_value] = np.array(class_of_value, LABEL)[positions[has_value]]
        parts.append(labels)
    return np.concatenate(parts), list(classes)


def given_partition(table: Table, source: Source, name: str) -> Partition:
    """The partition in a column, with its values as the clusters' names. A gap there marks an outlier."""
    labels, values = read_classes(source, name)
    labels[labels == DROPPED] = OUTLIER
    if _marks_noise_with_minus_one(source.column(name), values):
        labels[labels == values.index("-1")] = OUTLIER
    labels[table.dropped] = DROPPED
    partition = Partition.numbered(table, labels, ClusterSizes.of(labels, table.weights), variant=name)
    if not partition.k:
        raise InvalidInput(f"Column {name!r} gives no label to any of the rows that are used.")
    value_of_cluster = dict(zip(partition.numbering.tolist(), values, strict=False))
    return replace(partition, names=[value_of_cluster[cluster] for cluster in range(partition.k)])


def _marks_noise_with_minus_one(column: Column, values: list[str]) -> bool:
    """As scikit-learn does, among labels from 0. In a column of -1 and 1, both are clusters."""
    return "-1" in values and "0" in values and column.minimum in (None, -1)
