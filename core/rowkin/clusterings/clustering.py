"""A partition that has been scored, named and described."""

from dataclasses import dataclass
from typing import Any

from rowkin.clusterings.descriptors import DescriptorValues, as_record
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.predictor import Predictor
from rowkin.results import OUTLIER, Candidate, Cluster


@dataclass(frozen=True, eq=False)
class Clustering:
    """Names, sizes, cluster scores and descriptors go by cluster number, which may skip after an alignment."""

    candidate: Candidate
    row_values: dict[str, Any]
    """What the labels download offers: columns that can be sliced, with a value for each row of the source."""
    names: dict[int, str]
    sizes: dict[int, int]
    cluster_scores: dict[int, dict[str, float]]
    descriptors: dict[int, list[DescriptorValues]]
    predictor: Predictor
    recipe: dict[str, Any] | None = None
    """The fields of the `Cluster` spec that gives these labels on the same data. None if no algorithm was run."""

    @property
    def labels(self) -> Ints:
        """(rows,): each a cluster, `OUTLIER` or `DROPPED`."""
        return self.row_values["cluster"]

    @property
    def silhouettes(self) -> Floats | None:
        """(rows,), with NaN for outliers and for rows that a sampled silhouette left out. None if it was not scored."""
        if "silhouette" not in self.row_values:
            return None
        return self.row_values["silhouette"][:]

    @property
    def clusters(self) -> list[Cluster]:
        """The API's record of each cluster, by number."""
        return [
            Cluster(
                cluster=number,
                name=self.names[number],
                size=self.sizes[number],
                weighted_size=self.predictor.weighted_sizes.get(number),
                scores=self.cluster_scores[number],
                descriptors=[as_record(values) for values in self.descriptors[number]],
            )
            for number in sorted(self.names)
        ]


def weighted_fields(sizes: dict[int, int], weighted_sizes: dict[int, float]) -> dict[str, Any]:
    """The fields that a `Candidate` has only if its rows are weighted. Both arguments go by cluster number."""
    if not weighted_sizes:
        return {}
    largest_first = sorted(sizes, key=lambda number: (-sizes[number], number))
    return {
        "weighted_sizes": [weighted_sizes[number] for number in largest_first],
        "weighted_outliers": weighted_sizes[OUTLIER],
    }
