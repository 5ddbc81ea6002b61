"""A refit of the same three groups, which have changed in size, and of a small fourth that is new."""

import numpy as np
import pytest

from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster
from tests.support import as_earlier, assigned, validate

NEW_ROWS = {"x": np.repeat([0, 10, 20, 26], [10, 20, 30, 3])}


@pytest.fixture(scope="module")
def refit():
    sizes = [30, 20, 10]
    first = validate({"x": np.repeat([0, 10, 20], sizes)}, np.repeat(["left", "middle", "right"], sizes), indices=[])
    return run(NEW_ROWS, Cluster(algorithm={"name": "kmeans"}, k=4, indices=[]), align_to=as_earlier(first)).best


def test_clusters_keep_their_numbers_and_names_and_a_new_one_gets_the_next_number(refit):
    assert refit.labels.tolist() == [0] * 10 + [1] * 20 + [2] * 30 + [3] * 3
    assert refit.sizes == {0: 10, 1: 20, 2: 30, 3: 3}
    assert [refit.names[number] for number in range(3)] == ["left", "middle", "right"]
    assert [one.descriptors[0].mean for one in refit.clusters] == pytest.approx([0, 10, 20, 26], abs=1e-6)


def test_the_rows_that_moved_are_counted(refit):
    moves = {(move["from"], move["to"]): move["rows"] for move in refit.candidate.details["moved"]}
    assert moves == {(0, 0): 10, (1, 1): 20, (2, 2): 30, (2, 3): 3}


def test_new_rows_are_assigned_under_the_aligned_numbers(refit):
    assert assigned(refit, {"x": [0, 10, 20, 26]}) == [0, 1, 2, 3]
