"""The named views, and the algorithms that are fitted in them."""

import gc
import weakref
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from rowkin.specs.algorithm import ViewName
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.views.catalogue import views_of
from tests.support import assigned, cluster, context_of, separate_blobs

VIEWS = get_args(ViewName)


def correlated(rows=500, columns=15):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, 3)) @ random.uniform(0.5, 2, (3, columns)) + random.normal(size=(rows, columns))


def seen(data, name, **changes):
    """The (rows, numbers) coordinates of the table's rows, in their own order, and with columns in the table's."""
    context = replace(context_of(data), **changes)
    viewed = views_of(context).chain(name).apply(context.table.whole)
    names = [number.name for number in viewed.encoder.numbers]
    in_order = context.table.encoder.in_table_order(names) or names
    return viewed.scaled[:, [names.index(column) for column in in_order]]


def test_even_takes_out_skew_and_standard_keeps_it():
    amounts = np.exp(correlated(columns=4) / 3)
    assert np.abs(skew(seen(amounts, "even"))).max() < 0.5
    assert skew(seen(amounts, "standard")) == pytest.approx(skew(amounts))


def test_range_gives_every_number_the_same_range():
    assert np.ptp(seen(correlated(), "range"), axis=0) == pytest.approx(4)


@pytest.mark.parametrize(("name", "count"), [("components", 12), ("leading", 4), ("sphered", 6)])
def test_projections_are_scikit_learns(name, count):
    expected = PCA(count).fit_transform(StandardScaler().fit_transform(correlated()))
    if name == "sphered":
        expected /= expected.std(axis=0)
    assert np.abs(seen(correlated(), name)) == pytest.approx(np.abs(expected), abs=1e-6)


def test_many_numbers_become_forty_components():
    assert seen(correlated(columns=60), "even").shape == (500, 40)


@pytest.mark.parametrize("name", ["even", "standard", "range"])
def test_a_scale_that_the_user_chose_is_kept(name):
    amounts = np.exp(correlated(columns=4) / 3)
    assert seen(amounts, name, keeps_scale=True) == pytest.approx(StandardScaler().fit_transform(amounts))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", ["kmeans", "mixture", "spectral"])
@pytest.mark.parametrize("pilot_rows", [100, 2000])
def test_every_view_finds_the_groups_flags_the_far_row_and_is_stored(view, name, pilot_rows):
    frame, truth = separate_blobs(numbers=14, categories=2, rows=400)
    frame.iloc[0, :14] = 50
    clustering = cluster(frame, {"name": name, "view": view, "pilot_rows": pilot_rows}, 3)
    assert np.flatnonzero(clustering.labels == -1).tolist() == [0]
    assert adjusted_rand_score(truth[1:], clustering.labels[1:]) > (0.3 if view == "sphered" else 0.95)
    assert assigned(clustering, frame) == clustering.labels.tolist()


@pytest.mark.parametrize("name", [name for name, spec in ALGORITHMS.items() if not spec.about.needs_extra])
@pytest.mark.parametrize("view", ["even", "range"])
def test_every_algorithm_takes_a_view(name, view):
    frame, truth = separate_blobs(rows=400)
    clustering = cluster(frame, {"name": name, "view": view, "pilot_rows": 300}, 3)
    assert adjusted_rand_score(truth, clustering.labels) > 0.5
    assert assigned(clustering, frame) == clustering.labels.tolist()


@pytest.mark.parametrize("name", ["kmodes", "rock"])
def test_components_have_bins_for_the_methods_that_count_categories(name):
    frame, truth = separate_blobs(rows=400)
    assert adjusted_rand_score(truth, cluster(frame, {"name": name, "reduce": "famd", "components": 2}, 3).labels) > 0.3


def test_k_means_on_a_pilot_ends_at_the_means_of_all_rows():
    random = np.random.default_rng(1)
    values = random.normal(size=5000) + 2.5 * random.integers(2, size=5000)
    labels = cluster({"x": values}, {"name": "kmeans", "view": "even", "pilot_rows": 30}, 2).labels
    means = pd.Series(values).groupby(labels).mean().to_numpy()
    assert (np.abs(values[:, None] - means).argmin(axis=1) == labels).mean() > 0.998


def test_the_views_hold_no_table_in_memory_after_their_job():
    frame, _ = separate_blobs(numbers=14)
    gc.disable()
    try:
        context = context_of(frame)
        for name in VIEWS:
            views_of(context).pilot(name, 100)
        rows = weakref.ref(context.table.pool.features)
        del context
        assert rows() is None
    finally:
        gc.enable()
