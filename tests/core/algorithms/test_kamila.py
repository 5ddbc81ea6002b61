"""KAMILA against a plain version of its definition."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.cluster import KMeans

from tests.support import assigned, cluster, random_table

SHAPES = [(1, 3), (2, 2), (3, 4), (6, 3)]
"""How many numbers and categories."""
GRID_ERROR = 0.03
"""In log density. The implementation rounds the distances to a grid, and the plain version does not."""

over_tables = pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES * 2)))


def overlapping_table(seed, shape):
    """Three loose groups, in numbers noisy enough that the categories decide many rows. The last five are repeats."""
    numbers, categories = shape
    frame, _ = random_table(seed, 300, numbers, categories)
    noise = np.random.default_rng([seed, 1]).normal(size=(295, numbers))
    frame.iloc[:, :numbers] += np.vstack([noise, noise[:5]])
    return frame


def standardised(frame):
    numbers = frame.select_dtypes("number")
    return ((numbers - numbers.mean()) / numbers.std(ddof=0)).to_numpy()


def plain_distances(frame, labels):
    """(clusters, rows): to each cluster's mean."""
    points = standardised(frame)
    means = [points[labels == label].mean(axis=0) for label in range(labels.max() + 1)]
    return np.array([[math.dist(point, mean) for point in points] for mean in means])


def plain_shares(column, members, smoothing):
    """Each level's probability in one cluster, when a row's level is swapped for another with that probability."""
    levels = sorted(column.dropna().unique())
    observed = column[members].value_counts(normalize=True)
    shares = dict.fromkeys(levels, 0.0)
    for seen, share in observed.items():
        for level in levels:
            shares[level] += share * (1 - smoothing if level == seen else smoothing / (len(levels) - 1))
    return shares


def defined_log_density(radii, nearest, dimensions):
    """The log of f_R(r) · Γ(p/2 + 1) / (p · r^(p − 1) · π^(p/2)), where f_R is the kernel density of `nearest`."""
    bandwidth = 0.9 * nearest.std() * len(nearest) ** (-1 / 5)
    # No distance is negative, so the part of a kernel that falls below 0 is folded back.
    centres = np.concatenate([nearest, -nearest])
    of_distances = norm.pdf(radii[:, None], centres, bandwidth).sum(axis=1) / len(nearest)
    per_area = math.gamma(dimensions / 2 + 1) / (dimensions * radii ** (dimensions - 1) * math.pi ** (dimensions / 2))
    return np.log(of_distances * per_area + 1e-300)


def plain_log_density(radii, nearest, dimensions):
    """The definition with rowkin's two departures: it is level over the shortest 5% of distances, and never rises."""
    inner = np.quantile(nearest, 0.05, method="inverted_cdf")
    held = np.maximum(radii, inner)
    defined = defined_log_density(held, nearest, dimensions)
    return np.array([defined[held >= radius].max() for radius in held])


def plain_scores(frame, labels, smoothing=0.025, log_density=plain_log_density):
    """(clusters, rows): the log-likelihood of each row in each cluster, under the estimates that `labels` give."""
    scores = np.zeros((labels.max() + 1, len(frame)))
    dimensions = standardised(frame).shape[1]
    if dimensions:
        distances = plain_distances(frame, labels)
        scores += log_density(distances.ravel(), distances.min(axis=0), dimensions).reshape(scores.shape)
    for _, column in frame.select_dtypes(exclude="number").items():
        for label in range(len(scores)):
            shares = plain_shares(column, labels == label, smoothing)
            scores[label] += [0 if pd.isna(level) else math.log(shares[level]) for level in column]
    return scores


def plain_kamila(frame, labels):
    """The log-likelihood where the iteration from `labels` ends."""
    for _ in range(25):
        scores = plain_scores(frame, labels)
        if np.array_equal(scores.argmax(axis=0), labels):
            break
        labels = scores.argmax(axis=0)
    return scores.max(axis=0).sum()


def assert_fixed_point(labels, scores):
    own = scores[labels, np.arange(len(labels))]
    assert own == pytest.approx(scores.max(axis=0), abs=GRID_ERROR)


@over_tables
@pytest.mark.parametrize("k", [2, 3, 4])
def test_the_labels_are_a_fixed_point_of_the_plain_iteration(seed, shape, k):
    frame = overlapping_table(seed, shape)
    labels = cluster(frame, "kamila", k).labels
    assert_fixed_point(labels, plain_scores(frame, labels))


@over_tables
def test_the_departures_from_the_defined_density_move_hardly_a_row(seed, shape):
    frame = overlapping_table(seed, shape)
    labels = cluster(frame, "kamila", 3).labels
    scores = plain_scores(frame, labels, log_density=defined_log_density)
    assert np.mean(scores.argmax(axis=0) != labels) < 0.01


@over_tables
@pytest.mark.parametrize("repeats", [0, 3])
def test_the_radial_density_is_the_plain_one(seed, shape, repeats):
    distinct = overlapping_table(seed, shape)
    frame = pd.concat([distinct, *[distinct[:40]] * repeats], ignore_index=True)
    found = cluster(frame, "kamila", 3)
    model = found.predictor.model
    nearest = plain_distances(frame, found.labels).min(axis=0)
    expected = plain_log_density(nearest, nearest, dimensions=shape[0])
    assert np.interp(nearest, model.radii, model.log_densities) == pytest.approx(expected, abs=GRID_ERROR)


@over_tables
@pytest.mark.parametrize("smoothing", [0.025, 0.3])
def test_the_shares_are_the_plain_smoothed_ones(seed, shape, smoothing):
    frame = overlapping_table(seed, shape)
    frame.loc[::7, "c0"] = None
    found = cluster(frame, {"name": "kamila", "smoothing": smoothing}, 3)
    predictor = found.predictor
    for label, log_shares in zip(predictor.numbering, predictor.model.log_shares, strict=True):
        expected = []
        for category in predictor.encoder.categories:
            shares = plain_shares(frame[category.name], found.labels == label, smoothing)
            expected += [shares[level] for level in category.levels]
        assert np.exp(log_shares) == pytest.approx(expected)
    assert_fixed_point(found.labels, plain_scores(frame, found.labels, smoothing))


@over_tables
def test_it_is_as_likely_as_the_better_of_plain_runs_from_both_balances_of_k_means(seed, shape):
    frame = overlapping_table(seed, shape)
    one_hot = pd.get_dummies(frame.select_dtypes(exclude="number")).to_numpy(float)
    likelihoods = []
    for category_weight in (1, 0.1):
        points = np.hstack([standardised(frame), one_hot * math.sqrt(category_weight)])
        likelihoods.append(plain_kamila(frame, KMeans(3, n_init=10, random_state=0).fit_predict(points)))
    labels = cluster(frame, "kamila", 3).labels
    # The two k-means may differ in a few rows, and so end at neighbouring optima.
    assert plain_scores(frame, labels).max(axis=0).sum() > max(likelihoods) - 1


@pytest.mark.parametrize("shape", [(3, 0), (0, 6)])
def test_a_table_of_one_kind_is_a_fixed_point_too(shape):
    frame = overlapping_table(0, shape)
    labels = cluster(frame, "kamila", 3).labels
    assert_fixed_point(labels, plain_scores(frame, labels))


def test_a_category_of_weight_three_counts_as_three_columns():
    frame = overlapping_table(1, (2, 2))
    labels = cluster(frame, "kamila", 3, features={"weights": {"c0": 3}}).labels
    assert_fixed_point(labels, plain_scores(frame.assign(second=frame.c0, third=frame.c0), labels))


@pytest.mark.parametrize("stretch", [1, 2, 30])
def test_on_numbers_alone_a_new_row_goes_to_the_nearest_centroid_even_where_the_density_is_level_or_nil(stretch):
    frame = overlapping_table(2, (2, 0))
    frame.loc[0] = frame.mean() + 6 * frame.std()  # It leaves a range of distances that no row has.
    found = cluster(frame, "kamila", 3)
    new = frame.mean() + stretch * (overlapping_table(3, (2, 0)) - frame.mean())
    means = frame.groupby(found.labels).mean()
    nearest = [(((means - row) / frame.std()) ** 2).sum(axis=1).idxmin() for _, row in new.iterrows()]
    assert assigned(found, new) == nearest
