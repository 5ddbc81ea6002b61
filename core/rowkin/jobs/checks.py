"""Holds a spec against its table, so that a job that cannot run is refused before it is queued."""

import math
from collections.abc import Sequence

import pyarrow as pa

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.choice import described_kinds, feature_kinds, first_repeat
from rowkin.features.columns import Column
from rowkin.features.source import Source
from rowkin.specs.algorithm import AlgorithmSpec, require_embedding
from rowkin.specs.base import MAX_CLASSES, MAX_K
from rowkin.specs.features import FeatureKinds
from rowkin.specs.indices import INDICES, ChoiceRule
from rowkin.specs.jobs import Cluster, Explore, ScoredJob, Sweep, TableJob, Validate


def check(spec: TableJob, source: Source) -> FeatureKinds:
    """Raise `InvalidInput` for what cannot work; else return each feature with its kind."""
    partitions = spec.labels if isinstance(spec, Validate) else []
    truth = [spec.truth] if isinstance(spec, ScoredJob) and spec.truth is not None else []
    for name in partitions:
        _check_classes(source.column(name), MAX_K)
    for name in truth:
        _check_classes(source.column(name), MAX_CLASSES)
    kinds = feature_kinds(spec.features, source, reserved_columns(spec))
    described_kinds(spec.features, source)
    if "basket" in kinds.values() and spec.distance in ("gower", "hamming"):
        raise InvalidInput(f"The {spec.distance} distance does not apply to baskets. Use jaccard.")
    if isinstance(spec, ScoredJob):
        _check_indices(spec)
    if isinstance(spec, Explore):
        require_embedding(spec.embedding)
    if isinstance(spec, Sweep):
        _check_algorithms(spec.algorithms or [], kinds)
    if isinstance(spec, Cluster):
        _check_algorithms([spec.algorithm], kinds)
        if spec.k is None and not spec.algorithm.about.finds_k:
            raise InvalidInput(f"{spec.algorithm.name} needs `k`. Give one, or submit a sweep to have it chosen.")
    return kinds


def reserved_columns(spec: TableJob) -> dict[str, str]:
    """Those that are never features, each with the reason."""
    reserved = dict.fromkeys(spec.labels if isinstance(spec, Validate) else [], "It holds labels to be scored.")
    if isinstance(spec, ScoredJob) and spec.truth is not None:
        reserved[spec.truth] = "It holds the known classes."
    return reserved


def check_k(spec: TableJob, source: Source, kinds: FeatureKinds, readable_cells: int) -> None:
    """Refuse a job none of whose k is possible. The rows are read only if the table has at most `readable_cells`."""
    k = _least_k(spec)
    columns = [source.column(name) for name in kinds]
    least, most = _bounds_of_distinct_rows(columns, source.rows)
    if k <= least:
        return
    if least == most or source.rows * len(columns) <= readable_cells:
        distinct = most if least == most else _count_distinct_rows(source, list(kinds))
        if k > distinct:
            raise InvalidInput(f"k cannot be {k}: the features have {distinct} distinct rows. Use at most {distinct}.")
    elif k > most:
        raise InvalidInput(f"k cannot be {k}: the features have at most {most} distinct rows. Use a smaller k.")


def _check_classes(column: Column, limit: int) -> None:
    if column.holds in ("items", "vectors") or not column.distinct:
        raise InvalidInput(f"Column {column.name!r} does not hold one label for each row.")
    if column.distinct > limit:
        raise TooLarge(f"Column {column.name!r} has more than {limit:,} different values, too many for labels.")


def _check_indices(spec: ScoredJob) -> None:
    names = [request if isinstance(request, str) else request.name for request in spec.indices or []]
    repeated = first_repeat(names)
    if repeated:
        raise InvalidInput(f"The index {repeated} is listed twice. List it once.")
    for name in names:
        if INDICES[name].needs == "truth" and spec.truth is None:
            raise InvalidInput(f"The index {name} compares with known classes. Name their column in `truth`.")
    if isinstance(spec, Sweep) and spec.select_by != "auto" and INDICES[spec.select_by].rule is ChoiceRule.NEVER:
        raise InvalidInput(f"`select_by` cannot be {spec.select_by}: `truth` never influences the recommendation.")


def _check_algorithms(algorithms: Sequence[AlgorithmSpec], kinds: FeatureKinds) -> None:
    repeated = first_repeat([algorithm.variant for algorithm in algorithms])
    if repeated:
        raise InvalidInput(f"The algorithm {repeated} is listed twice. List it once.")
    for algorithm in algorithms:
        algorithm.check(kinds)


def _least_k(spec: TableJob) -> int:
    if isinstance(spec, Sweep):
        return spec.k.min
    if isinstance(spec, Cluster) and spec.k:
        return spec.k
    return 1


def _bounds_of_distinct_rows(columns: list[Column], rows: int) -> tuple[int, int]:
    """The least and the most that the profile allows. Baskets and vectors are all taken to differ."""
    if any(column.holds in ("items", "vectors") for column in columns):
        return rows, rows
    counts = [column.distinct + 1 if column.missing else column.distinct for column in columns]
    return max(counts), min(rows, math.prod(counts))


def _count_distinct_rows(source: Source, names: list[str]) -> int:
    table = pa.Table.from_batches(list(source.batches(names)))
    return table.unify_dictionaries().group_by(names, use_threads=False).aggregate([]).num_rows
