"""A default sweep of numbers of any finite size."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.pipeline import run
from rowkin.specs.jobs import Sweep
from tests.support import p_values, random_table, rescaled, separate_blobs


def swept(frame, **features):
    return run(frame, Sweep(features=features, indices=[], descriptors=0))


@pytest.mark.parametrize("seed", range(4))
def test_any_rescaling_of_the_columns_gives_the_same_labels(seed):
    frame, _ = random_table(seed, 200, numbers=5, categories=seed % 2, gaps=0.02)
    frame = frame.assign(x0=np.exp(frame["x0"]), x1=frame["x1"].abs())
    expected = swept(frame)
    found = swept(rescaled(frame, seed))
    assert [one.labels.tolist() for one in found.clusterings] == [one.labels.tolist() for one in expected.clusterings]
    assert found.best.labels.tolist() == expected.best.labels.tolist()
    assert found.result.structure == expected.result.structure


@pytest.mark.parametrize("features", [{}, {"scale": "robust"}, {"scale": "none"}])
@pytest.mark.parametrize("cell", [1e13, -1e90])
def test_one_huge_cell_does_not_hide_the_groups(cell, features):
    frame, truth = separate_blobs(5, 0, rows=200)
    frame.loc[7, "x0"] = cell
    assert adjusted_rand_score(truth, swept(frame, **features).best.labels) > 0.95


def test_huge_unscaled_numbers_have_their_groups():
    frame, truth = separate_blobs(8, 0, rows=200)
    assert adjusted_rand_score(truth, swept(frame * 1e300, scale="none").best.labels) == 1


def test_the_groups_beside_p_values_are_found():
    frame, truth = p_values()
    assert adjusted_rand_score(truth, swept(frame).best.labels) > 0.8
