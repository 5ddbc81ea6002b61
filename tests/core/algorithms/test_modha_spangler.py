"""Modha and Spangler's weighted k-means against a plain version of its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine, sqeuclidean

from tests.support import cluster, random_table, separate_blobs

SHAPES = [(1, 3), (2, 2), (3, 4), (2, 6)]
"""How many numbers and categories."""
ALPHAS = [tenths / 10 for tenths in range(1, 10)]

over_tables = pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES * 2)))


def overlapping_table(seed, shape):
    frame, _ = random_table(seed, 150, *shape)
    return frame


def blocks(frame):
    """Each kind of column that the table has, as its rows and their distance."""
    numbers = frame.select_dtypes("number")
    categories = frame.select_dtypes(exclude="number")
    found = {}
    if numbers.size:
        found["numbers"] = ((numbers - numbers.mean()) / numbers.std(ddof=0)).to_numpy(), sqeuclidean
    if categories.size:
        found["categories"] = pd.get_dummies(categories).to_numpy(float), cosine
    return found


def plain_distances(block, labels):
    """(clusters, rows): to each cluster's mean. The cosine ignores its length, so it need not be normalised."""
    rows, distance = block
    means = [rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)]
    return np.array([[distance(row, mean) for row in rows] for mean in means])


def plain_assignment(frame, labels, alpha):
    """One round of k-means on (1 − α) · squared distance + α · cosine distance."""
    weights = {"numbers": 1 - alpha, "categories": alpha}
    costs = sum(weights[kind] * plain_distances(block, labels) for kind, block in blocks(frame).items())
    return costs.argmin(axis=0)


def plain_ratio(frame, labels):
    """The product over the blocks of the distortion within clusters over the distortion between them."""
    ratio = 1
    for block in blocks(frame).values():
        within = plain_distances(block, labels)[labels, np.arange(len(labels))].sum()
        total = plain_distances(block, np.zeros_like(labels)).sum()
        ratio *= within / (total - within)
    return ratio


def at_alpha(frame, alpha, k):
    return cluster(frame, {"name": "modha_spangler", "alpha": alpha}, k)


@over_tables
@pytest.mark.parametrize(("alpha", "k"), [(0.2, 3), (0.5, 4), (0.75, 2), (0.9, 3)])
def test_a_given_alpha_gives_a_fixed_point_of_the_plain_iteration_and_the_plain_ratio(seed, shape, alpha, k):
    frame = overlapping_table(seed, shape)
    found = at_alpha(frame, alpha, k)
    assert np.array_equal(found.labels, plain_assignment(frame, found.labels, alpha))
    assert found.candidate.details == pytest.approx({"alpha": alpha, "ratio": plain_ratio(frame, found.labels)})


@over_tables
def test_the_search_keeps_the_alpha_with_the_least_plain_ratio(seed, shape):
    frame = overlapping_table(seed, shape)
    ratios = {alpha: plain_ratio(frame, at_alpha(frame, alpha, 3).labels) for alpha in ALPHAS}
    best = min(ratios, key=ratios.get)
    found = cluster(frame, "modha_spangler", 3)
    assert found.candidate.details == pytest.approx({"alpha": best, "ratio": ratios[best]})
    assert np.array_equal(found.labels, plain_assignment(frame, found.labels, best))


def test_of_alphas_that_give_the_same_clusters_the_lowest_is_reported():
    frame, _ = separate_blobs()
    assert cluster(frame, "modha_spangler", 3).candidate.details["alpha"] == ALPHAS[0]


@pytest.mark.parametrize("shape", [(3, 0), (0, 6)])
def test_a_table_of_one_kind_has_only_that_ratio(shape):
    frame = overlapping_table(0, shape)
    found = cluster(frame, "modha_spangler", 3)
    assert np.array_equal(found.labels, plain_assignment(frame, found.labels, 0.5))
    assert found.candidate.details == pytest.approx({"alpha": 0.5, "ratio": plain_ratio(frame, found.labels)})


def test_a_column_of_weight_two_counts_as_two_columns():
    frame = overlapping_table(1, (2, 3))
    found = cluster(frame, "modha_spangler", 3, features={"weights": {"x0": 2, "c0": 2}})
    doubled = frame.assign(x0_again=frame.x0, c0_again=frame.c0)
    details = found.candidate.details
    assert np.array_equal(found.labels, plain_assignment(doubled, found.labels, details["alpha"]))
    assert details["ratio"] == pytest.approx(plain_ratio(doubled, found.labels))


@pytest.mark.parametrize("seed", range(3))
def test_with_gaps_the_ratio_is_of_each_rows_own_direction(seed):
    frame, _ = random_table(seed, 150, numbers=0, categories=5, gaps=0.2)
    found = cluster(frame, "modha_spangler", 3)
    one_hot = pd.get_dummies(frame).to_numpy(float)
    filled = frame.notna().sum(axis=1).to_numpy()
    is_kept = filled >= np.quantile(filled[~frame.duplicated()], 0.75) / 2  # The fit leaves out nearly empty rows.
    block = one_hot[is_kept] / np.linalg.norm(one_hot[is_kept], axis=1, keepdims=True), cosine
    labels = found.labels[is_kept]
    within = plain_distances(block, labels)[labels, np.arange(len(labels))].sum()
    total = plain_distances(block, np.zeros_like(labels)).sum()
    assert found.candidate.details["ratio"] == pytest.approx(within / (total - within))
