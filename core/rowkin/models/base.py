"""What every model does: it places any row in the same cluster, whether the row comes alone or in a batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.view import View, in_view
from rowkin.kernels.arrays import LABEL, Floats, Ints
from rowkin.results import OUTLIER, RuleTrace


@dataclass(frozen=True)
class Placement:
    labels: Ints
    distances: Floats | None = None
    memberships: Floats | None = None
    """(clusters, rows), summing to 1 for each row."""
    log_likelihoods: Floats | None = None


class Model(ABC):
    @abstractmethod
    def place(self, features: Features) -> Placement: ...

    @property
    def parameter_count(self) -> float:
        """Free parameters, for models with a likelihood."""
        return 0

    def trace(self, row: Features) -> RuleTrace | None:
        """Why one row is where it is, for models that follow a rule."""
        return None


@dataclass(frozen=True, eq=False)
class Viewed(Model):
    """A model that was fitted on a view of the features."""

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
