"""The view that UMAP and PaCMAP leave behind: a new row takes the coordinates of the nearest embedded one."""

from dataclasses import dataclass, replace

from rowkin.distances.space import Metric
from rowkin.features.batch import Features
from rowkin.features.view import View
from rowkin.kernels.arrays import Floats
from rowkin.models.exemplars import Exemplars


@dataclass(frozen=True, eq=False)
class Embedding(View):
    exemplars: Exemplars
    """The embedded rows, in the table's own columns."""
    coordinates: Features
    """The same rows, with one number for each axis of the embedding."""

    @classmethod
    def of(cls, features: Features, coordinates: Floats) -> Embedding:
        """From the embedded rows and their (rows, axes) coordinates."""
        exemplars = Exemplars(features, Metric.plain(features.encoder))
        return cls(exemplars, Features.of_numbers(coordinates, features.weights))

    def apply(self, features: Features) -> Features:
        nearest = self.exemplars.voters(features).places[:, 0]
        return replace(self.coordinates.take(nearest), weights=features.weights)
