"""Puts the tests together. A table has groups if any one of them rejects a single cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Floats, Ints, Mask
from rowkin.selection.structure.borders import NeighbourGraph
from rowkin.selection.structure.columns import Amounts, read_answers
from rowkin.selection.structure.compositions import dirichlet_parts
from rowkin.selection.structure.copula import completed, scores_and_cloud
from rowkin.selection.structure.discriminant import Discriminant
from rowkin.selection.structure.moments import flatness_p_value, on_leading_axes, skewness_p_value
from rowkin.selection.structure.separation import separations
from rowkin.selection.structure.valleys import column_valleys, pair_valleys

SIGNIFICANCE = 0.01
"""Of each test of the table's shape."""
DEEP_VALLEY = 17.0
"""A deviance. One cloud reaches it by chance on fewer than one line in a thousand, even if it is flat."""
EMPTY_BORDER = 20.0
"""In bits, which is about one chance in a million: the methods search very many borders."""
APART = 4.5
"""In standard deviations. The halves of one Gaussian are 2.65 apart, and those of a uniform 3.46."""
REMOTE = 8.0
"""A cluster this many standard deviations from all others is a group, however rare it is."""

LEAST_ROWS = 5
"""Fewer rows are no group."""
ROWS_PER_AXIS = 15
"""With fewer rows for each axis, a discriminant can part any two clusters."""
VALLEY_ROWS = 4000
SHAPE_ROWS = 1200
"""No real table is exactly a copula. With more rows, the tests of shape would find departures too slight to matter."""
CLOUD_ROWS = 4000
MOST_PAIRS = 8


@dataclass(frozen=True)
class Structure:
    level: Literal["strong", "weak", "none"]
    reasons: list[str]
    """One to three plain sentences."""


def judge_structure(
    pool: Sample,
    searched: Sample,
    best: Ints,
    others: Sequence[Ints],
    random: np.random.Generator,
    unprepared: Sample | None = None,
) -> Structure:
    """Whether the table has groups and, if so, whether every two clusters of `best` are clearly apart.

    `pool` is in the prepared view, and `searched` is a coreset of it. `best` and each of `others` are (len(searched),)
    labels from 0, with no cluster empty. `unprepared` is the pool in its own units, in which a constant sum can be
    seen; by default `pool` is taken to be that.
    """
    rows = pool.as_evidence(VALLEY_ROWS)[1]
    if len(rows) < 2 * LEAST_ROWS or len(searched) < 2:
        return Structure("none", ["The rows are too few, or too alike, to tell groups from one cloud."])
    names = _names_to_test(rows, unprepared or pool)
    if not names:
        return Structure("none", ["The columns are shares of a whole, which vary by chance as they do in one cloud."])

    evidence = _Evidence.of(rows.select(names), searched.features.select(names), random)
    partitions = [labels for labels in (best, *others) if labels.max() > 0]
    finding = evidence.valley(partitions) or evidence.gap(partitions) or evidence.shape(random)
    if not finding:
        reasons = [
            "No clear gap or thin stretch was found between the rows.",
            "They bunch together no more than in one cloud whose columns are spread and related as these are.",
        ]
        return Structure("none", reasons)
    if best.max() == 0:
        return Structure("weak", [finding, "The chosen clustering keeps all rows together."])
    if evidence.parts_all(best, separations(searched.features, best, random) >= APART):
        return Structure("strong", [finding, "Every two of the chosen clusters are clearly apart."])
    return Structure("weak", [finding, "Not all of the chosen clusters are clearly apart: some touch or overlap."])


def _names_to_test(rows: Features, unprepared: Sample) -> set[str]:
    """All columns but the parts of a whole that are known to hold no groups."""
    original = unprepared.as_evidence(SHAPE_ROWS)[1]
    parts = dirichlet_parts(original)
    if len(parts) == len(original.encoder.numbers) > 0:
        # The view's numbers may be principal components, under other names.
        parts |= {number.name for number in rows.encoder.numbers}
    return set(rows.encoder.names) - parts


@dataclass(frozen=True)
class _Evidence:
    """A table as the tests read it. `valley`, `gap` and `shape` each return what they found, as a sentence."""

    rows: Features
    """Unweighted."""
    is_amount: Mask
    amounts: Floats
    """(rows, amounts), with NaN for gaps."""
    filled: Floats
    """The same, with the gaps filled."""
    points: Floats
    """(rows, axes): the same, on as many principal axes as the rows can support."""
    searched: Features
    """The searched rows on those axes, with their weights."""
    graph: NeighbourGraph | None
    """Of the searched rows. A table with no amounts has none."""

    @classmethod
    def of(cls, rows: Features, searched: Features, random: np.random.Generator) -> "_Evidence":
        reading = Amounts.of(rows)
        amounts = reading.read(rows, random)
        filled = completed(amounts, random)
        mean = filled.mean(axis=0)
        axis_count = max(2, len(searched) // ROWS_PER_AXIS)
        axes = np.linalg.eigh((filled - mean).T @ (filled - mean)).eigenvectors[:, -axis_count:]
        searched_points = (completed(reading.read(searched, random), random) - mean) @ axes
        graph = NeighbourGraph.of(searched_points) if reading.is_amount.any() else None
        on_axes = Features.of_numbers(searched_points, searched.weights)
        return cls(rows, reading.is_amount, amounts, filled, (filled - mean) @ axes, on_axes, graph)

    def valley(self, partitions: list[Ints]) -> str | None:
        if not self.is_amount.any():
            return None
        for labels in partitions:
            discriminant = self._discriminant(labels)
            if pair_valleys(self.points, discriminant, discriminant.neighbours(MOST_PAIRS)).max() > DEEP_VALLEY:
                return "The rows thin out between dense regions, by more than chance would explain."
        if column_valleys(self.amounts).max() > DEEP_VALLEY:
            return "The values of at least one column gather around separate peaks."
        return None

    def gap(self, partitions: list[Ints]) -> str | None:
        if not self.graph:
            return None
        if any((self.graph.emptiness(labels) > EMPTY_BORDER).any() for labels in partitions):
            return "Empty space runs between groups of rows, wider than chance would leave."
        if any(self._has_remote_cluster(labels) for labels in partitions):
            return "At least one group of rows lies far from all the others."
        return None

    def shape(self, random: np.random.Generator) -> str | None:
        taken = np.linspace(0, len(self.rows) - 1, min(SHAPE_ROWS, len(self.rows))).astype(int)
        answers, is_nominal = read_answers(self.rows.take(taken), self.is_amount)
        if self.is_amount.sum() + len(is_nominal) < 2:
            return None
        real, cloud = on_leading_axes(*scores_and_cloud(self.filled[taken], answers, is_nominal, CLOUD_ROWS, random))
        if min(skewness_p_value(real, cloud), flatness_p_value(real, cloud)) < SIGNIFICANCE:
            return "The rows bunch together in a way that the columns' own spreads and correlations do not explain."
        return None

    def parts_all(self, labels: Ints, is_separated: Mask) -> bool:
        """Whether a gap or a valley parts each two clusters that the (k, k) mask does not call separated."""
        is_close = np.triu(~is_separated, 1)
        if not self.graph:
            return not is_close.any()
        # This also clears two clusters that do not meet, whose emptiness is NaN.
        is_close &= self.graph.emptiness(labels) <= EMPTY_BORDER
        return bool((pair_valleys(self.points, self._discriminant(labels), np.argwhere(is_close)) > DEEP_VALLEY).all())

    def _discriminant(self, labels: Ints) -> Discriminant:
        return Discriminant.of(self.searched.values, labels, self.searched.weights)

    def _has_remote_cluster(self, labels: Ints) -> bool:
        sizes = np.bincount(labels)
        is_remote = separations(self.searched, labels, np.random.default_rng(0)).min(axis=1) > REMOTE
        return bool((is_remote & (np.minimum(sizes, len(labels) - sizes) >= LEAST_ROWS)).any())
