"""Finds the columns in which a survey tool says how each response was taken, and not what was answered."""

import re

from rowkin.features.columns import FEATURE_KINDS, Column
from rowkin_store.reading.columns.wording import letters

_RESPONSE_ID = re.compile(r"respon(se|dent)id")
_PARADATA = re.compile(
    r"(start|end|recorded|submit)(date|time)|status|progress|finished|completed|lastpage|durationinseconds"
    r"|ip(addr(ess)?)?|location(latitude|longitude|accuracy)|distributionchannel|collectorid|(user|start)language"
)
_FEWEST_COLUMNS = 4
"""Any table may have a status and two dates."""


def with_paradata(columns: list[Column]) -> list[Column]:
    """The columns, with a mark on those of a survey's paradata that would otherwise be features."""
    bare_names = {column.name: letters(column.name) for column in columns}
    found = {name for name, bare in bare_names.items() if _PARADATA.fullmatch(bare)}
    if len(found) < _FEWEST_COLUMNS or not any(map(_RESPONSE_ID.fullmatch, bare_names.values())):
        return columns
    marked = {column.name for column in columns if column.name in found and column.kind in FEATURE_KINDS}
    return [column.model_copy(update={"paradata": True}) if column.name in marked else column for column in columns]
