"""Decides which columns are a job's features, and of what kind. Raises `InvalidInput` for a choice that cannot work."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np

from rowkin.errors import InvalidInput
from rowkin.features.clock import HOURS_PER_DAY
from rowkin.features.columns import FEATURE_KINDS, Column
from rowkin.features.directions import Direction, is_near_one_turn
from rowkin.features.recognition import MOST_LATITUDE, Place, named_places, names_longitude, plain_period
from rowkin.features.source import Source
from rowkin.specs.features import FeatureKinds, FeatureSpec, UsedKind

KIND_OF_CELLS: dict[str, UsedKind] = {
    "numbers": "numeric",
    "times": "numeric",
    "text": "categorical",
    "items": "basket",
    "vectors": "vector",
}
"""For a column that is asked for although its own kind is no feature, such as a date or an identifier."""
WHY_NO_FEATURE = {
    "identifier": "It is an identifier.",
    "text": "It is free text.",
    "datetime": "It holds dates or times, which count only if included.",
    "constant": "It has one value, or none.",
}
UNEVEN_LISTS = "Its lists of numbers differ in length, so they are no vectors."
LARGEST_ROW_WEIGHT = 1e15


def feature_kinds(spec: FeatureSpec, source: Source, reserved: Mapping[str, str]) -> FeatureKinds:
    """Each feature with the kind that it is used as, in the source's order. `reserved` is as for `left_out`."""
    for name in (*(spec.include or []), *spec.exclude, *spec.kinds, *spec.levels, *spec.periods, *spec.weights):
        source.column(name)  # Refuses a name that is not there.
    if spec.row_weights is not None:
        _check_row_weights(source.column(spec.row_weights))
    reasons = left_out(spec, source, reserved)
    columns = [column for column in source.columns if column.name not in reasons]
    if not columns or not source.rows:
        raise InvalidInput(
            "No column is left to cluster on. Identifiers, text, dates, constants and the `truth` and `labels` columns "
            "are not features; name columns in `features.include`, or set `features.kinds`."
        )
    for column in columns:
        if _has_uneven_lists(column):
            raise InvalidInput(f"Column {column.name!r} cannot be a feature. {UNEVEN_LISTS}")
        if column.kind == "text" and column.name not in {*spec.kinds, *spec.levels}:
            raise InvalidInput(
                f"Column {column.name!r} is free text. Its values hardly repeat, so as categories they put no rows "
                "together. Leave it out, or cluster a column of its embeddings and list it in `features.describe`."
            )
    return _kinds_of(columns, spec, source)


def left_out(spec: FeatureSpec, source: Source, reserved: Mapping[str, str]) -> dict[str, str]:
    """Why each column that is no feature is none. `reserved` gives the reasons for those that have another use."""
    reasons = {name: "Its weight is 0." for name, weight in spec.weights.items() if weight == 0}
    reasons |= dict.fromkeys(spec.exclude, "It is listed in `features.exclude`.")
    reasons |= dict.fromkeys(spec.describe, "It only describes the clusters.")
    if spec.row_weights is not None:
        reasons[spec.row_weights] = "It weights the rows."
    reasons |= reserved
    asked_for = set(spec.include) if spec.include is not None else {*spec.kinds, *spec.levels, *spec.periods}
    for column in source.columns:
        if column.name in asked_for:
            continue
        if spec.include is not None:
            reasons.setdefault(column.name, "It is not listed in `features.include`.")
        elif column.kind not in FEATURE_KINDS:
            reasons.setdefault(column.name, UNEVEN_LISTS if _has_uneven_lists(column) else WHY_NO_FEATURE[column.kind])
        elif column.paradata:
            reasons.setdefault(column.name, "It says how the survey was taken, and counts only if included.")
    return {column.name: reasons[column.name] for column in source.columns if column.name in reasons}


def described_kinds(spec: FeatureSpec, source: Source) -> FeatureKinds:
    """Each column that only describes the clusters, with the kind that it is used as. Free text is only quoted."""
    columns = [source.column(name) for name in spec.describe]
    return _kinds_of([one for one in columns if one.kind != "text" or one.name in spec.kinds], spec, source)


def directions_among(kinds: FeatureKinds, spec: FeatureSpec, source: Source) -> list[Direction]:
    """The vectors, cycles and locations that these features make."""
    directions = []
    for name, kind in kinds.items():
        if kind == "vector":
            directions.append(Direction(kind="vector", columns=(name,), axes=source.column(name).width))
        elif kind == "cyclic":
            directions.append(_cycle(source.column(name), spec))
    places, _ = _places(kinds, spec, source)
    return directions + [Direction(kind="location", columns=tuple(place), axes=3) for place in places]


def first_repeat(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _has_uneven_lists(column: Column) -> bool:
    return column.kind == "text" and column.holds == "items"


def _kinds_of(columns: list[Column], spec: FeatureSpec, source: Source) -> FeatureKinds:
    kinds = {column.name: _kind(column, spec) for column in columns}
    places, unpaired = _places(kinds, spec, source)
    for name in unpaired:
        if name in spec.kinds:
            raise InvalidInput(
                f"A location takes two columns, and {name!r} has no partner. Give a latitude and a longitude that "
                "kind. Of several locations, name each pair alike, as in `home_lat` and `home_lon`."
            )
        kinds[name] = "numeric"
    for latitude, _ in places:
        column = source.column(latitude)
        if max(abs(column.minimum or 0), abs(column.maximum or 0)) > MOST_LATITUDE:
            raise InvalidInput(f"Column {latitude!r} goes beyond ±90. Mend its cells, or list the latitude first.")
    made_names = [name for one in directions_among(kinds, spec, source) for name in one.axis_names]
    taken = first_repeat([*kinds, *made_names]) if made_names else None
    if taken:
        raise InvalidInput(f"The column {taken!r} has the name of another feature's axis. Rename or exclude it.")
    return kinds


def _places(kinds: FeatureKinds, spec: FeatureSpec, source: Source) -> tuple[list[Place], list[str]]:
    """The locations' pairs, and the columns of that kind that are in none."""
    names = [name for name, kind in kinds.items() if kind == "location"]
    places = named_places([source.column(name) for name in names])
    unpaired = [name for name in names if not any(name in place for place in places)]
    asked_for = [name for name in spec.kinds if name in unpaired]
    if len(asked_for) == 2:
        places.append(Place(*sorted(asked_for, key=lambda name: names_longitude(name) or name.lower() == "x")))
        unpaired = [name for name in unpaired if name not in asked_for]
    return places, unpaired


def _cycle(column: Column, spec: FeatureSpec) -> Direction:
    name = column.name
    if column.holds != "numbers":
        if column.whole or spec.periods.get(name, HOURS_PER_DAY) != HOURS_PER_DAY:
            raise InvalidInput(f"Times are cyclic by their time of day alone. Give {name!r} as numbers for another.")
        return Direction(kind="cyclic", columns=(name,), axes=2, period=HOURS_PER_DAY, is_time=True)
    period = spec.periods.get(name) or column.period or plain_period(column)
    if period is None:
        raise InvalidInput(f"The values of {name!r} do not show its period. Give it in `features.periods`.")
    lowest = column.minimum or 0
    start = -period / 2 if lowest < 0 else float(lowest >= 1 and column.maximum == period)
    is_bounded = bool(is_near_one_turn(np.array([lowest, column.maximum or 0]), period).all())
    return Direction(kind="cyclic", columns=(name,), axes=2, period=period, start=start, is_bounded=is_bounded)


def _kind(column: Column, spec: FeatureSpec) -> UsedKind:
    name = column.name
    if name in spec.kinds:
        kind: UsedKind = spec.kinds[name]
    elif name in spec.levels:
        kind = "ordinal"
    elif name in spec.periods:
        kind = "cyclic"
    elif column.kind in FEATURE_KINDS:
        kind = cast(UsedKind, column.kind)
    else:
        kind = KIND_OF_CELLS[column.holds]
    _check_cells(column, kind)
    _check_order(column, kind, spec)
    if name in spec.periods and kind != "cyclic":
        raise InvalidInput(f"`features.periods` is for cyclic columns, and {name!r} is {kind}.")
    return kind


def _check_cells(column: Column, kind: UsedKind) -> None:
    name = column.name
    if kind == "vector" and column.holds != "vectors":
        raise InvalidInput(f"Column {name!r} is no vector. That takes lists of floats, all of one length.")
    if column.holds == "items" and kind != "basket":
        raise InvalidInput(f"Column {name!r} holds baskets, and cannot be {kind}.")
    if column.holds == "vectors" and kind != "vector":
        raise InvalidInput(f"Column {name!r} holds vectors, and cannot be {kind}.")
    if kind == "location" and column.holds != "numbers":
        raise InvalidInput(f"Column {name!r} holds {column.holds}, and the kind {kind} takes numbers.")
    if kind == "numeric" and column.holds == "text":
        _check_reads_as_numbers(column)


def _check_order(column: Column, kind: UsedKind, spec: FeatureSpec) -> None:
    name = column.name
    if name in spec.levels:
        levels = [str(level) for level in spec.levels[name]]
        if kind != "ordinal" or not levels or first_repeat(levels) is not None:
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
