"""PretopoMD's model. The fitted rows vote on a new row's cluster, and the space explains any row by the rule."""

from dataclasses import dataclass
from typing import Literal

from rowkin.features.batch import Features
from rowkin.kernels.arrays import Ints
from rowkin.models.exemplars import NO_MATCH, Vote
from rowkin.models.pretopology.closure import TOLERANCE
from rowkin.models.pretopology.space import Pretopology
from rowkin.results import OUTLIER, Pull, RuleTrace


@dataclass(frozen=True, eq=False)
class PretopologyModel(Vote):
    space: Pretopology
    """Over the same rows as `exemplars`."""
    closure_labels: Ints
    """(fitted rows,): the labels from the closures alone, in which the leftovers are `OUTLIER`."""

    def trace(self, row: Features) -> RuleTrace:
        label = self.place(row).labels[0]
        match = self.exemplars.matches(row)[0]
        pulls = self._pulls(row, label, match)
        clauses_held = _clauses_held(self.space.clauses, pulls)
        return RuleTrace(how=self._how_placed(label, match, clauses_held), clauses_held=clauses_held, networks=pulls)

    def _pulls(self, row: Features, label: int, match: int) -> list[Pull]:
        """In each network, the row's summed weight to the rest of its cluster or, for an outlier, to all clusters."""
        members = self.labels >= 0 if label == OUTLIER else self.labels == label
        if match != NO_MATCH:
            members[match] = False
        pulls = []
        for place, network in enumerate(self.space.networks):
            if match == NO_MATCH:
                edges = network.weights(self.space.features, new_rows=row)
            else:
                edges = self.space.weights[place][[match]]
            weight = float((edges @ members.astype(float))[0])
            holds = weight >= network.threshold - TOLERANCE
            pulls.append(Pull(network=network.name, weight=weight, threshold=network.threshold, holds=holds))
        return pulls

    def _how_placed(
        self, label: int, match: int, clauses_held: list[str]
    ) -> Literal["rule", "seed", "strongest_pull", "vote", "outlier"]:
        if label == OUTLIER:
            return "outlier"
        if match == NO_MATCH:
            return "vote"
        if self.closure_labels[match] == OUTLIER:
            return "strongest_pull"
        return "rule" if clauses_held else "seed"


def _clauses_held(clauses: list[int], pulls: list[Pull]) -> list[str]:
    """The clauses whose networks all hold, written as in a rule."""
    held = []
    for clause in clauses:
        needed = [pull for place, pull in enumerate(pulls) if (clause >> place) & 1]
        if all(pull.holds for pull in needed):
            held.append(" AND ".join(pull.network for pull in needed))
    return held
