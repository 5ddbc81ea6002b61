"""Everything that a job makes."""

from dataclasses import dataclass

from rowkin.clusterings.clustering import Clustering
from rowkin.results import Result


@dataclass(frozen=True, eq=False)
class Outcome:
    result: Result
    """What the API gives."""
    clusterings: list[Clustering]
    """The labels, clusters and predictor of each of `result.candidates`, in the same order."""

    @property
    def best(self) -> Clustering | None:
        """A sweep's best clustering, even if its structure is `none`, or another job's only one."""
        best = self.result.best
        if best:
            return next(one for one in self.clusterings if one.candidate.clustering_id == best.clustering_id)
        if len(self.clusterings) == 1:
            return self.clusterings[0]
        return None
