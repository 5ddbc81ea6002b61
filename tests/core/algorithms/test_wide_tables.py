"""k-means with many clusters in many columns: the principal components, and the repair by splits and merges."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

from rowkin.algorithms.centres import fit_centres
from rowkin.algorithms.lloyd import FINE_TOLERANCE, run_from_labels
from rowkin.algorithms.split_merge import split_and_merge
from rowkin.algorithms.subspace import leading_axes
from rowkin.features.batch import Features
from rowkin.kernels.arrays import LABEL
from rowkin.models.costs import CentreRule
from tests.support import cluster, context_of, groups


def gaussian_groups(rows, columns, k, apart=6):
    """Unit Gaussians whose centres are about that far apart. Returns the table, each row's group, and the centres."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(k, columns)) * apart / np.sqrt(2 * columns)
    truth = random.integers(k, size=rows)
    return pd.DataFrame(centres[truth] + random.normal(size=(rows, columns))).add_prefix("x"), truth, centres


def test_kmeans_does_nearly_as_well_as_the_true_centres():
    frame, truth, centres = gaussian_groups(8000, 384, 20)
    by_true_centres = adjusted_rand_score(truth, pairwise_distances_argmin(frame.to_numpy(), centres))
    assert adjusted_rand_score(truth, cluster(frame, "kmeans", 20, descriptors=0).labels) > by_true_centres - 0.03


def test_categories_still_count_and_gaps_do_no_harm():
    """The numbers tell ten groups apart, and only the categories halve each of them."""
    frame, truth, _ = gaussian_groups(2000, 80, 10, apart=12)
    random = np.random.default_rng(1)
    half = random.integers(2, size=len(frame))
    frame = frame.mask(random.random(frame.shape) < 0.05)
    frame = frame.join(pd.DataFrame({f"c{j}": np.array(["a", "b"])[half] for j in range(20)}))
    found = cluster(frame, {"name": "kprototypes", "gamma": 1}, 20, descriptors=0)
    assert adjusted_rand_score(2 * truth + half, found.labels) > 0.98


def test_the_fit_depends_on_neither_the_other_ks_nor_the_order_of_the_rows():
    frame, _, _ = gaussian_groups(1500, 100, 14, apart=4)

    def labels_at_14(table, ks):
        context = context_of(table)
        fits = fit_centres(context, ks, CentreRule.of(context.table.encoder), starts=3)
        assert [fit.k for fit in fits] == ks
        return fits[ks.index(14)].model.place(context.table.whole).labels

    alone = labels_at_14(frame, [14])
    assert labels_at_14(frame, [20, 3, 14]).tolist() == alone.tolist()
    assert groups(labels_at_14(frame.iloc[::-1], [14])[::-1]) == groups(alone)


@pytest.mark.parametrize("columns", [70, 1300], ids=["by the covariance", "by iteration"])
def test_the_leading_axes_are_those_of_the_rows_repeated_by_their_weights(columns):
    frame, _, _ = gaussian_groups(300, columns, 5, apart=30)
    rows = frame.to_numpy() + 3
    repeats = np.random.default_rng(1).integers(1, 4, len(rows))
    expected = PCA(4, svd_solver="full").fit(rows.repeat(repeats, axis=0)).components_.T
    found = leading_axes(Features.of_numbers(rows, repeats.astype(float)), 4)
    assert subspace_angles(found, expected).max() < 1e-3


def test_splits_and_merges_leave_a_local_optimum():
    """Groups lie at 0, 10 and 100. One centre starts between the first two, and the other two share the third."""
    random = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], 50)
    rows = np.array([0, 10, 100])[truth] + random.normal(size=150)
    features = Features.of_numbers(rows[:, None], np.ones(150))
    rule = CentreRule.of(features.encoder)
    stuck = run_from_labels(features, rule, np.digitize(rows, [50, 100]).astype(LABEL), 3, FINE_TOLERANCE)
    assert groups(stuck.labels) != groups(truth)
    assert groups(split_and_merge(features, rule, stuck, 3, random).labels) == groups(truth)
