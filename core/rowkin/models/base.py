"""What every model does: it places any row in the same cluster, whether the row comes alone or in a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.view import View, in_view
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.results import OUTLIER, RuleTrace


@dataclass(frozen=True)
class Placement:
    """Where a model puts a batch of rows. What the model has no notion of is None."""

    labels: Ints
    """(rows,): one of the model's clusters, or `OUTLIER`."""
    distances: Floats | None = None
    """(rows,): to the row's cluster, in the model's own measure."""
    memberships: Floats | None = None
    """(clusters, rows), summing to 1 for each row."""
    log_likelihoods: Floats | None = None
    """(rows,)."""


class Model(ABC):
    @abstractmethod
    def place(self, features: Features) -> Placement:
        """The rows must have been read by the encoder that the model was fitted with."""

    @property
    def parameter_count(self) -> float:
        """Free parameters, for models with a likelihood."""
        return 0

    def trace(self, row: Features) -> RuleTrace | None:
        """Why a batch of one row is where it is, for models that follow a rule."""
        return None


@dataclass(frozen=True, eq=False)
class Viewed(Model):
    """A model that was fitted on a view of the features. The rows that the view sets aside are outliers."""

    view: View
    model: Model

    @property
    def parameter_count(self) -> float:
        return self.model.parameter_count

    def place(self, features: Features) -> Placement:
        viewed = in_view(features, self.view)
        placement = self.model.place(viewed)
        outliers = self.view.outliers(viewed)
        if outliers is None or not outliers.any():
            return placement
        return replace(placement, labels=np.where(outliers, LABEL(OUTLIER), placement.labels))

    def trace(self, row: Features) -> RuleTrace | None:
        return self.model.trace(self.view.apply(row))


def through_views(model: Model, features: Features) -> Iterator[tuple[Model, Features]]:
    """The model and each one inside it, outermost first, with the rows as that one sees them."""
    yield model, features
    if isinstance(model, Viewed):
        yield from through_views(model.model, in_view(features, model.view))
