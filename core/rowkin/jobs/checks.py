"""Holds a spec against its table, so that a job that cannot run is refused before it is queued."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import cast

import pyarrow as pa

from rowkin.errors import InvalidInput, TooLarge
from rowkin.features.columns import FEATURE_KINDS, Column
from rowkin.features.source import Source
from rowkin.specs.algorithm import AlgorithmSpec, require_embedding
from rowkin.specs.base import MAX_CLASSES, MAX_K
from rowkin.specs.features import FeatureKinds, FeatureSpec, UsedKind
from rowkin.specs.indices import INDICES, ChoiceRule
from rowkin.specs.jobs import Cluster, Explore, ScoredJob, Sweep, TableJob, Validate

KIND_OF_CELLS: dict[str, UsedKind] = {
    "numbers": "numeric",
    "times": "numeric",
    "text": "categorical",
    "items": "basket",
}
"""For a column that is asked for although its own kind is no feature, such as a date or an identifier."""
LARGEST_ROW_WEIGHT = 1e15


def check(spec: TableJob, source: Source) -> FeatureKinds:
    """Raise `InvalidInput` for what cannot work; else return each feature with its kind."""
    partitions = spec.labels if isinstance(spec, Validate) else []
    truth = [spec.truth] if isinstance(spec, ScoredJob) and spec.truth is not None else []
    for name in partitions:
        _check_classes(source.column(name), MAX_K)
    for name in truth:
        _check_classes(source.column(name), MAX_CLASSES)
    kinds = feature_kinds(spec.features, source, reserved=partitions + truth)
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


def feature_kinds(spec: FeatureSpec, source: Source, reserved: list[str]) -> FeatureKinds:
    """Each feature with the kind that it is used as, in the source's order. `reserved` columns are never features."""
    for name in (*(spec.include or []), *spec.exclude, *spec.kinds, *spec.levels, *spec.weights):
        source.column(name)  # Refuses a name that is not there.
    if spec.row_weights is not None:
        _check_row_weights(source.column(spec.row_weights))
    if spec.include is None:
        wanted = {column.name for column in source.columns if column.kind in FEATURE_KINDS}
        wanted |= {*spec.kinds, *spec.levels}
    else:
        wanted = set(spec.include)
    weightless = [name for name, weight in spec.weights.items() if weight == 0]
    wanted -= {*spec.exclude, *spec.describe, *reserved, spec.row_weights, *weightless}
    kinds = {column.name: _kind(column, spec) for column in source.columns if column.name in wanted}
    if not kinds or not source.rows:
        raise InvalidInput(
            "No column is left to cluster on. Identifiers, text, dates, constants and the `truth` and `labels` columns "
            "are not features; name columns in `features.include`, or set `features.kinds`."
        )
    return kinds


def described_kinds(spec: FeatureSpec, source: Source) -> FeatureKinds:
    """Each column that only describes the clusters, with the kind that it is used as."""
    return {name: _kind(source.column(name), spec) for name in spec.describe}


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


def _kind(column: Column, spec: FeatureSpec) -> UsedKind:
    if column.name in spec.kinds:
        kind: UsedKind = spec.kinds[column.name]
    elif column.name in spec.levels:
        kind = "ordinal"
    elif column.kind in FEATURE_KINDS:
        kind = cast(UsedKind, column.kind)
    else:
        kind = KIND_OF_CELLS[column.holds]
    if column.holds == "items" and kind != "basket":
        raise InvalidInput(f"Column {column.name!r} holds baskets, and cannot be {kind}.")
    _check_order(column, kind, spec)
    if kind == "numeric" and column.holds == "text":
        _check_reads_as_numbers(column)
    return kind


def _check_order(column: Column, kind: UsedKind, spec: FeatureSpec) -> None:
    name = column.name
    if name in spec.levels:
        levels = [str(level) for level in spec.levels[name]]
        if kind != "ordinal" or not levels or _first_repeat(levels) is not None:
            raise InvalidInput(
                f"`features.levels` must list each value of {name!r} once, and its kind must be ordinal."
            )
    elif kind == "ordinal" and column.holds != "numbers" and not column.levels:
        raise InvalidInput(f"Column {name!r} has no known order. List its values, lowest first, in `features.levels`.")


def _check_reads_as_numbers(column: Column) -> None:
    for common in column.most_common:
        try:
            float(common.value)
        except ValueError:
            raise InvalidInput(f"Column {column.name!r} cannot be numeric: it holds {common.value!r}.") from None


def _check_row_weights(column: Column) -> None:
    lowest = column.minimum or 0
    highest = column.maximum or 0
    is_in_range = lowest >= 0 and 0 < highest <= LARGEST_ROW_WEIGHT
    if column.holds != "numbers" or column.missing or not is_in_range:
        raise InvalidInput(
            f"Row weights must be numbers from 0 to 1e15, with no gaps; those of {column.name!r} are not."
        )


def _check_classes(column: Column, limit: int) -> None:
    if column.holds == "items" or not column.distinct:
        raise InvalidInput(f"Column {column.name!r} does not hold one label for each row.")
    if column.distinct > limit:
        raise TooLarge(f"Column {column.name!r} has more than {limit:,} different values, too many for labels.")


def _check_indices(spec: ScoredJob) -> None:
    names = [request if isinstance(request, str) else request.name for request in spec.indices or []]
    repeated = _first_repeat(names)
    if repeated:
        raise InvalidInput(f"The index {repeated} is listed twice. List it once.")
    for name in names:
        if INDICES[name].needs == "truth" and spec.truth is None:
            raise InvalidInput(f"The index {name} compares with known classes. Name their column in `truth`.")
    if isinstance(spec, Sweep) and spec.select_by != "auto" and INDICES[spec.select_by].rule is ChoiceRule.NEVER:
        raise InvalidInput(f"`select_by` cannot be {spec.select_by}: `truth` never influences the recommendation.")


def _check_algorithms(algorithms: Sequence[AlgorithmSpec], kinds: FeatureKinds) -> None:
    repeated = _first_repeat([algorithm.variant for algorithm in algorithms])
    if repeated:
        raise InvalidInput(f"The algorithm {repeated} is listed twice. List it once.")
    for algorithm in algorithms:
        algorithm.check(kinds)


def _first_repeat(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _least_k(spec: TableJob) -> int:
    if isinstance(spec, Sweep):
        return spec.k.min
    if isinstance(spec, Cluster) and spec.k:
        return spec.k
    return 1


def _bounds_of_distinct_rows(columns: list[Column], rows: int) -> tuple[int, int]:
    """The least and the most that the profile allows. Baskets are all taken to differ."""
    if any(column.holds == "items" for column in columns):
        return rows, rows
    counts = [column.distinct + 1 if column.missing else column.distinct for column in columns]
    return max(counts), min(rows, math.prod(counts))


def _count_distinct_rows(source: Source, names: list[str]) -> int:
    table = pa.Table.from_batches(list(source.batches(names)))
    return table.unify_dictionaries().group_by(names, use_threads=False).aggregate([]).num_rows
