"""Views: fitted ways to see any rows as other features, such as their FAMD coordinates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Mask
from rowkin.kernels.caches import cached_function


class View(ABC):
    """A transformation of each row by itself, so that batches, samples and new rows all agree."""

    @abstractmethod
    def apply(self, features: Features) -> Features:
        """The same rows, in the same order, under the view's encoder."""

    def outliers(self, viewed: Features) -> Mask | None:
        """(rows,): which of the rows that `apply` gave the view sets aside, or None if it never does."""
        return None


@dataclass(frozen=True, eq=False)
class Chain(View):
    """Views that are applied in turn. A model keeps them one inside another, and so never holds a chain."""

    views: tuple[View, ...]

    def apply(self, features: Features) -> Features:
        return reduce(in_view, self.views, features)

    def then(self, *views: View) -> Chain:
        return Chain((*self.views, *views))


@cached_function
def in_view(features: Features, view: View) -> Features:
    """`view.apply(features)`, made once for all the models that share the view."""
    return view.apply(features)
