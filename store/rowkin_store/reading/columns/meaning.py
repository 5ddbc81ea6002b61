"""What a column's stored values stand for: codes for gaps, ticks, or the steps of a scale.

The stored table keeps the values as they were written, and the meaning is applied whenever it is read. So nothing is
lost to a decision that other rows would overturn, when parts are joined or a table is read as another was.
"""

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rowkin.features.arrow import coded, spelled
from rowkin.features.cells import fold
from rowkin.features.columns import Holds
from rowkin_store.reading.columns.missing_codes import stored_values
from rowkin_store.reading.columns.scales import answer_keys, is_non_answer, nearest_level
from rowkin_store.reading.columns.tick_boxes import BLANKS, TICKS

YES = "yes"
NO = "no"


class Meaning(BaseModel):
    """The database holds this as JSON, so the fields' names and values must stay."""

    stored: Holds
    """What the stored table holds."""
    codes: list[float] = []
    """The numbers that are gaps."""
    tick: str | None = None
    """For a tick box, the label of a ticked cell."""
    levels: list[str] | None = None
    """For a scale, its steps from the lowest. Non-answers that are not among them are gaps."""
    answers: dict[str, str] = {}
    """The level of each answer, by its `answer_keys`."""

    @property
    def gives_text(self) -> bool:
        """If so, it reads numbers and text alike."""
        return self.tick is not None or self.levels is not None

    def apply(self, values: pa.Array) -> pa.Array:
        """Of numbers or text, as a `ColumnRule` gives them. A value that has no meaning here stays as it is."""
        if self.gives_text:
            return self._as_levels(coded(values))
        if not pa.types.is_floating(values.type):
            return values
        return pc.if_else(pc.is_in(values, pa.array(stored_values(self.codes))), None, values)

    def _as_levels(self, values: pa.DictionaryArray) -> pa.Array:
        cells = [*spelled(values.dictionary).to_pylist(), None]
        translate = self._level if self.tick is None else self._yes_or_no
        levels = pc.dictionary_encode(pa.array(map(translate, cells), pa.string()))
        places = values.indices.cast(pa.int32()).fill_null(len(cells) - 1)
        return pa.DictionaryArray.from_arrays(levels.indices.take(places), levels.dictionary)

    def _yes_or_no(self, cell: str | None) -> str:
        if cell is None or cell in {f"{code:.15g}" for code in self.codes}:
            return NO
        folded = fold(cell)
        if folded in TICKS or folded == fold(self.tick or ""):
            return YES
        return NO if folded in BLANKS else cell

    def _level(self, cell: str | None) -> str | None:
        levels = self.levels or []
        if cell is None or cell in levels:
            return cell
        keys = answer_keys(cell)
        if is_non_answer(cell) and keys[0] not in self.answers:
            return None
        known = next((self.answers[key] for key in keys if key in self.answers), None)
        return known or nearest_level(cell, levels) or cell
