"""Each statistical part of the test for structure, against known values or a plain version."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rowkin.features.batch import Features
from rowkin.selection.structure import borders, valleys
from rowkin.selection.structure.cloud_tests import DEEP_VALLEY
from rowkin.selection.structure.columns import Amounts, read_answers
from rowkin.selection.structure.compositions import dirichlet_parts
from rowkin.selection.structure.copula import Scale, completed, latent_correlations, scores_and_cloud
from rowkin.selection.structure.discriminant import Discriminant
from rowkin.selection.structure.moments import flatness_p_value, skewness_p_value
from rowkin.selection.structure.separation import ONE_CATEGORY, separations
from tests.support import read

CORRELATIONS = np.array([[1, 0.7, -0.5], [0.7, 1, -0.2], [-0.5, -0.2, 1]])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rows_of(data):
    return read(data).pool.as_evidence(5000)[1]


def correlated(random, rows):
    return random.multivariate_normal(np.zeros(3), CORRELATIONS, rows)


def test_the_discriminant_gives_the_odds_of_scikit_learn(random):
    labels = np.arange(900) % 3
    points = correlated(random, 900) + np.eye(3)[labels]
    scores = Discriminant.of(points, labels, np.ones(900)).scores(points)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(points, labels).decision_function(points).T
    np.testing.assert_allclose(scores - scores[0], expected - expected[0], rtol=0.02, atol=0.05)


@pytest.mark.parametrize(
    ("distribution", "expected"), [(stats.norm, 2 * np.sqrt(2 / (np.pi - 2))), (stats.uniform, np.sqrt(12))]
)
def test_the_halves_of_one_cloud_are_a_known_distance_apart(distribution, expected, random):
    points = distribution.rvs(size=(40_000, 3), random_state=random)
    labels = (points[:, 0] > distribution.median()).astype(int)
    features = Features.of_numbers(points @ random.normal(size=(3, 3)), np.ones(len(points)))
    assert separations(features, labels)[0, 1] == pytest.approx(expected, rel=0.02)


def test_a_cut_along_one_category_counts_for_little(random):
    rows = rows_of(pd.DataFrame(random.choice(list("ab"), (2000, 4))).add_prefix("c"))
    assert separations(rows, rows.codes[:, 0])[0, 1] == pytest.approx(ONE_CATEGORY, abs=0.05)


def test_a_valley_has_the_deviance_of_the_g_test(random):
    def plain(counts):
        deepest = 0
        for width in valleys.WIDTHS:
            sums = [counts[start : start + width].sum() for start in range(len(counts) - width + 1)]
            for place in range(width, len(sums) - width):
                peak = min(max(sums[: place - width + 1]), max(sums[place + width :]))
                if sums[place] < peak:
                    deepest = max(deepest, stats.power_divergence([peak, sums[place]], lambda_=0).statistic)
        return deepest

    histograms = random.poisson(random.uniform(1, 30, (8, valleys.BINS)))
    np.testing.assert_allclose(valleys.valley_deviances(histograms), [plain(counts) for counts in histograms])


@pytest.mark.parametrize("rows", [100, 1000])
def test_a_flat_column_seldom_has_a_deep_valley(rows, random):
    assert (valleys.column_valleys(random.random((rows, 2000))) > DEEP_VALLEY).mean() < 0.005


def test_a_border_is_as_empty_as_the_rows_that_face_across_it_say(random):
    points = random.random((200, 2))
    labels = (points[:, 0] > 0.5).astype(int)
    points[:, 0] += 0.05 * labels
    distances = cdist(points, points)
    across = np.where(labels[:, None] != labels, distances, np.inf)
    nearer = (distances < across.min(axis=1, keepdims=True)).sum(axis=1) - 1
    pairs = [(i, j) for i, j in enumerate(across.argmin(axis=1)) if i < j and across[j].argmin() == i]
    expected = sum(min(nearer[i], nearer[j]) - borders.CHANCE_WIDTH for i, j in pairs)
    assert borders.Borders.of(points).emptiness(labels)[0, 1] == expected


def test_clusters_that_do_not_meet_have_no_border(random):
    labels = np.arange(200) % 2
    points = random.random((200, 2)) + 5 * labels[:, None]
    assert np.isnan(borders.Borders.of(points).emptiness(labels)).all()


def test_the_correlations_behind_answers_are_recovered(random):
    normals = correlated(random, 50_000)
    ranks = np.column_stack([np.digitize(normals[:, 1], [0.8]), np.digitize(normals[:, 2], [-1, 0, 0.3])])
    ranks[random.random(ranks.shape) < 0.2] = -1
    scales = [Scale.of(column) for column in ranks.T]
    scores = np.column_stack([normals[:, 0], *map(Scale.scores, scales, ranks.T, strict=True)])
    np.testing.assert_allclose(latent_correlations(scores, ranks >= 0, scales), CORRELATIONS, atol=0.025)


def test_the_cloud_has_the_covariance_of_the_table_even_if_levels_are_out_of_order(random):
    normals = correlated(random, 20_000)
    grades = np.array([2, 0, 3, 1])[np.digitize(normals[:, 1], [-1, 0, 1])]
    answers = np.column_stack([grades, normals[:, 2] > 0])
    real, cloud = scores_and_cloud(np.exp(normals[:, :1]), answers, np.array([True, False]), 20_000, random)
    np.testing.assert_allclose(np.cov(cloud.T), np.cov(real.T), atol=0.03)
    assert abs(stats.spearmanr(real[:, 1], normals[:, 1]).statistic) > 0.9


def test_filled_gaps_keep_the_correlations_and_the_other_cells(random):
    values = correlated(random, 20_000)
    gaps = random.random(values.shape) < 0.4
    filled = completed(np.where(gaps, np.nan, values), random)
    np.testing.assert_array_equal(filled[~gaps], values[~gaps])
    np.testing.assert_allclose(np.cov(filled.T), CORRELATIONS, atol=0.04)


@pytest.mark.parametrize("p_value", [skewness_p_value, flatness_p_value])
def test_a_test_of_shape_keeps_its_level(p_value, random):
    p_values = np.array([p_value(random.normal(size=(200, 3)), random.normal(size=(1000, 3))) for _ in range(400)])
    assert 0 < (p_values < 0.05).mean() < 0.07


def test_three_groups_are_skewed_and_two_are_flat(random):
    corners = np.array([[2, 0], [-1, np.sqrt(3)], [-1, -np.sqrt(3)]])
    three = (corners[np.arange(600) % 3] + random.normal(size=(600, 2))) / np.sqrt(3)
    two = (np.outer(np.resize([-1, 1], 600), [2, 0]) + random.normal(size=(600, 2))) / [np.sqrt(5), 1]
    cloud = random.normal(size=(4000, 2))
    assert skewness_p_value(three, cloud) < 1e-6 < 0.01 < skewness_p_value(two, cloud)
    assert flatness_p_value(two, cloud) < 1e-6


def test_columns_are_read_as_amounts_or_answers(random):
    rows = rows_of(
        {
            "constant": np.ones(500),
            "holed": random.choice([0, 1, 2, 20, 21, 22], 500),
            "rating": random.integers(1, 6, 500),
            "spending": random.lognormal(size=500) * (np.arange(500) >= 200),
            "town": random.choice(list("abc"), 500),
        }
    )
    reading = Amounts.of(rows)
    amounts = np.array(rows.encoder.names[:-1])[reading.is_amount]
    gap_counts = np.isnan(reading.read(rows, random)).sum(axis=0)
    assert dict(zip(amounts, gap_counts, strict=True)) == {"holed": 0, "spending": 200}
    answers, is_nominal = read_answers(rows, reading.is_amount)
    assert dict(zip(answers.max(axis=0) + 1, is_nominal, strict=True)) == {5: False, 3: True}


def test_the_parts_of_a_whole_are_found_among_other_columns(random):
    frame = pd.DataFrame(100 * random.dirichlet([1, 2, 3], 800), columns=["a", "b", "c"])
    assert dirichlet_parts(rows_of(frame.assign(age=random.uniform(20, 70, 800)))) == {"a", "b", "c"}
    assert dirichlet_parts(rows_of(frame.drop(columns="a"))) == set()
    assert dirichlet_parts(rows_of(np.eye(3)[random.integers(3, size=100)])) == set()
