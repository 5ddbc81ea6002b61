"""Views: fitted ways to see any rows as other features, such as their FAMD coordinates."""

from abc import ABC, abstractmethod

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


@cached_function
def in_view(features: Features, view: View) -> Features:
    """`view.apply(features)`, made once for all the models that share the view."""
    return view.apply(features)
