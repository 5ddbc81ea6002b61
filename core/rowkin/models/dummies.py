"""The view in which the 0/1 columns of one category are that category again. `rowkin.views.dummies` finds them."""

from dataclasses import dataclass

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.cells import GAP
from rowkin.features.encoder import Category, Encoder
from rowkin.features.view import View
from rowkin.kernels.arrays import Ints
from rowkin.kernels.caches import cached_property

NONE_OF_THEM = "(none of them)"


@dataclass(frozen=True, eq=False)
class Dummies(View):
    source: Encoder
    """Of the rows that it is applied to."""
    sets: list[dict[str, int]]
    """For each category, its columns, with the code that each has in the rows of its level."""

    @cached_property
    def encoder(self) -> Encoder:
        """Of the view. The merged categories come first among the categories, each under its first column's name."""
        merged = [Category(name=next(iter(columns)), levels=[*columns, NONE_OF_THEM]) for columns in self.sets]
        others = self.source.select(self._other_names)
        return Encoder(numbers=others.numbers, categories=[*merged, *others.categories])

    def apply(self, features: Features) -> Features:
        """Of several columns that are on in one row, the first counts. With none on, a gap in any is a gap."""
        merged = [_levels(features.select(columns).binned, columns) for columns in self.sets]
        others = features.select(self._other_names)
        return others.recoded(self.encoder, others.values, np.column_stack([*merged, others.codes]))

    @cached_property
    def _other_names(self) -> set[str]:
        return set(self.source.names).difference(*self.sets)


def _levels(flags: Features, on_codes: dict[str, int]) -> Ints:
    """(rows,): the place in `on_codes` of the column that is on, or the place after the last."""
    codes = flags.codes[:, [flags.encoder.names.index(name) for name in on_codes]]
    is_on = codes == list(on_codes.values())
    otherwise = np.where((codes < 0).any(axis=1), GAP, len(on_codes))
    return np.where(is_on.any(axis=1), is_on.argmax(axis=1), otherwise).astype(np.int32)
