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
        """A sweep's recommended clustering, or another job's only one."""
        recommended = self.result.recommended
        if recommended:
            return next(one for one in self.clusterings if one.candidate.clustering_id == recommended.clustering_id)
        is_sweep = self.result.structure is not None
        if len(self.clusterings) == 1 and not is_sweep:
            return self.clusterings[0]
        return None
