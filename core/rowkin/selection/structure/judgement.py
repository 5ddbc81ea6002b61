"""Puts the tests together. A table has groups if any one of them rejects a single cloud."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.sample import Sample
from rowkin.kernels.arrays import Ints
from rowkin.selection.structure.cloud_tests import LEAST_ROWS, SHAPE_ROWS, CloudTests
from rowkin.selection.structure.compositions import dirichlet_parts
from rowkin.views.flattened import Flattened

EVIDENCE_ROWS = 4000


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
    labels from 0, with no cluster empty. `unprepared` is the pool before its preparation, which shows a constant
    sum and how many columns were left out; by default `pool` is taken to be that.
    """
    rows = _independent_rows(pool, EVIDENCE_ROWS)
    if len(rows) < 2 * LEAST_ROWS or len(searched) < 2:
        return Structure("none", ["The rows are too few, or too alike, to tell groups from one cloud."])
    flattened = Flattened.of(rows, with_long_vectors=False)
    rows = flattened.apply(rows)
    searched = flattened.of_sample(searched)
    original = _independent_rows(unprepared or pool, SHAPE_ROWS)
    names = _names_to_test(rows, original)
    if not names:
        return Structure("none", ["The columns are shares of a whole, which vary by chance as they do in one cloud."])

    # Pairs of clusters are numbered, which would overflow the labels' own type.
    best, *others = (labels.astype(int) for labels in (best, *others))
    tests = CloudTests(rows.select(names), searched, len(original.encoder.names), random)
    finding = _finding(tests, best, others)
    if not finding:
        reasons = [
            "The rows bunch together no more than chance allows in one cloud with the same spreads and correlations.",
            "No clear gap or thin stretch was found between them.",
        ]
        return Structure("none", reasons)
    if best.max() == 0:
        return Structure("weak", [finding, "The chosen clustering keeps all rows together."])
    if tests.parts_every_pair(best):
        return Structure("strong", [finding, "Every two of the chosen clusters are clearly apart."])
    return Structure("weak", [finding, "Not all of the chosen clusters are clearly apart: some may touch or overlap."])


def _independent_rows(pool: Sample, limit: int) -> Features:
    """At most `limit` unweighted rows. Fractional weights count no copies, so Kish's (1965) effective size applies."""
    weights = pool.features.weights
    if (weights != np.rint(weights)).any():
        squares = weights**2 / np.bincount(pool.merged_into)
        limit = min(limit, round(weights.sum() ** 2 / squares.sum()))
    return pool.as_evidence(limit)[1]


def _finding(tests: CloudTests, best: Ints, others: Sequence[Ints]) -> str | None:
    """What the first test to reject one cloud has found."""
    partitions = [labels for labels in (best, *others) if labels.max() > 0]
    if any(tests.has_valley_between(labels) for labels in partitions):
        return "The rows thin out between dense regions, by more than chance would explain."
    if tests.has_valley_in_column():
        return "The values of at least one column gather around separate peaks."
    if any(tests.has_empty_border(labels) for labels in partitions):
        return "Empty space runs between groups of rows, wider than chance would leave."
    if any(tests.has_remote_cluster(labels) for labels in partitions):
        return "At least one group of rows lies far from the others."
    if best.max() > 0 and tests.has_camps(best):
        return "The rows fall into camps that differ in several columns at once."
    if tests.differs_from_cloud():
        return "The rows bunch together in a way that the columns' own spreads and correlations do not explain."
    return None


def _names_to_test(rows: Features, original: Features) -> set[str]:
    """All columns but the parts of a whole that are known to hold no groups."""
    parts = dirichlet_parts(original)
    if len(parts) == len(original.encoder.numbers) > 0:
        # The view's numbers may be principal components, under other names.
        parts |= {number.name for number in rows.encoder.numbers}
    return set(rows.encoder.names) - parts
