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
    embedded: Features

    @classmethod
    def of(cls, features: Features, coordinates: Floats) -> "Embedding":
        return cls(
            Exemplars(features, Metric.plain(features.encoder)), Features.of_numbers(coordinates, features.weights)
        )

    def apply(self, features: Features) -> Features:
        return replace(self.embedded.take(self.exemplars.voters(features)[0][:, 0]), weights=features.weights)
