"""The chooser's measures, against scikit-learn and plain definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics

from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL
from rowkin.selection.measures import measure
from rowkin.selection.measures.agreement import Comparison, agreement
from rowkin.selection.measures.categories import LatentClasses, class_separations, information
from rowkin.selection.measures.gaussians import Gaussians, gaussian_separations, likelihood_gains, round_separations
from rowkin.selection.measures.graph import graph_cuts
from rowkin.selection.measures.silhouette import silhouette
from rowkin.selection.measures.stack import Stack
from rowkin.selection.pool import fit_pool
from rowkin.views.catalogue import views_of
from tests.support import context_of, random_table, read

KS = (2, 3, 5, 4)


def partitions(seed, rows=150):
    """Points, and partitions of them by their nearest of some random rows."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, 3))
    labels = [cdist(points, random.permutation(points)[:k]).argmin(axis=1) for k in KS]
    return points, np.array(labels, LABEL)


def stacked(labels):
    return Stack.of(np.atleast_2d(labels).astype(LABEL), np.ones(np.shape(labels)[-1]))


def numbers(points):
    return Features.of_numbers(points, np.ones(len(points)))


@pytest.mark.parametrize("seed", range(3))
def test_the_ari_is_scikit_learns_on_many_copies_of_the_rows(seed):
    _, labels = partitions(seed)
    copies = np.random.default_rng(seed).integers(1, 4, labels.shape[1])
    many = np.repeat(labels, 100 * copies, axis=1)
    expected = [[metrics.adjusted_rand_score(one, other) for other in many] for one in many]
    found = Comparison.of(Stack.of(labels, copies.astype(float))).adjusted_rand
    assert found == pytest.approx(np.array(expected), abs=2e-4)


@pytest.mark.parametrize("seed", range(3))
def test_persistence_is_the_mean_best_jaccard_similarity_in_other_methods(seed):
    _, labels = partitions(seed)
    stack = stacked(labels)
    methods = np.arange(len(labels))
    found = agreement(stack, Comparison.of(stack), methods, methods)

    def best_match(cluster, other):
        return max(metrics.jaccard_score(cluster, other == label) for label in set(other))

    for place, own in enumerate(labels):
        others = np.delete(labels, place, axis=0)
        persistence = [np.mean([best_match(own == label, other) for other in others]) for label in range(KS[place])]
        assert found["least_persistence"][place] == pytest.approx(min(persistence), rel=1e-5)
        assert found["persistence"][place] == pytest.approx(np.average(persistence, weights=np.bincount(own)), rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_silhouette_and_calinski_harabasz_are_scikit_learns(seed):
    points, labels = partitions(seed)
    stack = stacked(labels)
    expected = [metrics.silhouette_score(points, one) for one in labels]
    assert silhouette(stack, numbers(points))["silhouette"] == pytest.approx(expected)
    per_row = [metrics.calinski_harabasz_score(points, one) / (150 - k) for one, k in zip(labels, KS, strict=True)]
    found = likelihood_gains(stack, Gaussians.of(stack, numbers(points), 150), 150)["calinski_harabasz"]
    assert np.exp(found) == pytest.approx(per_row, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_modularity_is_the_share_of_edges_inside_clusters_beyond_chance(seed):
    points, labels = partitions(seed)
    neighbours = np.argsort(cdist(points, points), axis=1)[:, 1:11]
    expected = [(one[neighbours] == one[:, None]).mean() - ((np.bincount(one) / 150) ** 2).sum() for one in labels]
    assert graph_cuts(stacked(labels), numbers(points))["modularity"] == pytest.approx(expected)


def test_the_gap_is_the_shortest_step_between_clusters_in_radii():
    line = np.concatenate([np.arange(20.0), 49 + np.arange(20.0)])[:, None]
    radius_at_end = np.mean(np.arange(1, 11))
    found = graph_cuts(stacked(line[:, 0] > 30), numbers(line))
    assert np.exp(found["least_gap"][0]) - 0.1 == pytest.approx(30 / radius_at_end, rel=0.01)


@pytest.mark.parametrize(("shift", "apart", "has_valley"), [(0, 2.65, False), (6, 6, True)])
def test_separation_is_in_deviations_along_any_direction(shift, apart, has_valley):
    """With no shift, the two clusters are the halves of one Gaussian."""
    random = np.random.default_rng(0)
    points = random.normal(size=(20_000, 3))
    labels = random.integers(2, size=20_000) if shift else points[:, 0] > 0
    points[:, 0] += shift * labels
    stack = stacked(labels)
    gaussians = Gaussians.of(stack, numbers(points @ [[1, 0.5, 0], [0.4, 1, 0], [0, 0.6, 1]]), 20_000)
    separations, [(floor, peak), _] = gaussian_separations(stack, gaussians)
    assert separations[0, 1] == pytest.approx(apart, rel=0.03)
    assert (floor < peak) == has_valley
    assert round_separations(stack, numbers(points), 20_000)[0, 1] == pytest.approx(apart, rel=0.03)


def test_latent_classes_measure_scikit_learns_mutual_information():
    frame, group = random_table(0, 400, numbers=0, categories=3)
    stack = stacked(group)
    found = information(stack, LatentClasses.of(stack, read(frame).whole, 1e9), 1e9)
    by_column = [metrics.mutual_info_score(group, frame[name]) for name in frame]
    entropy = metrics.mutual_info_score(group, group)
    assert found["class_icl"][0] == pytest.approx(sum(by_column) - entropy, abs=1e-6)
    assert found["one_category"][0] == pytest.approx(max(by_column) / entropy, abs=1e-6)


def test_the_leading_category_is_kept_apart_from_the_rest():
    labels = np.repeat([0, 1], 10)
    frame = pd.DataFrame({"a": list("x" * 9 + "y" + "x" + "y" * 9), "b": list("x" * 7 + "yyy" + "xxx" + "y" * 7)})
    stack = stacked(labels)
    by_rest, by_leading = class_separations(stack, LatentClasses.of(stack, read(frame).whole, 1e9))
    assert by_leading[0, 1] == pytest.approx(np.sqrt(-8 * np.log(2 * np.sqrt(0.9 * 0.1))))
    assert by_rest[0, 1] == pytest.approx(np.sqrt(-8 * np.log(2 * np.sqrt(0.7 * 0.3))))


@pytest.mark.parametrize("seed", range(40))
def test_every_measure_is_finite_on_small_odd_tables(seed):
    random = np.random.default_rng(seed)
    numbers, categories = random.permutation([random.integers(4), random.integers(1, 4)])
    frame, _ = random_table(seed, int(random.choice([7, 12, 40])), numbers, categories, random.choice([0, 0.3]))
    views = views_of(context_of(frame))
    pool = fit_pool(views, list(range(2, min(8, len(views.sample(100))) + 1)), 100)
    measured = measure(pool, views, 100)
    assert np.isfinite([*measured.measures.values()]).all()
    assert np.isfinite([*measured.table.values()]).all()
