"""Which clusters of a refit take an earlier number and name."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rowkin.models.format import read_predictors, write_predictors
from rowkin.pipeline import run
from rowkin.specs.jobs import Cluster, Validate
from tests.support import as_earlier, assigned, validate

NEW_ROWS = {"x": np.repeat([0, 10, 20, 26], [10, 20, 30, 3])}


@pytest.fixture(scope="module")
def refit():
    """Of the same three groups, which have changed in size, and of a small fourth that is new."""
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


def realigned(earlier, data, labels, **spec):
    """The partition `labels` of `data`, under the numbers and names of an earlier clustering that has been stored."""
    [predictor] = read_predictors(write_predictors([earlier.predictor]))
    job = Validate(labels=["given"], indices=[], **spec)
    return run(
        pd.DataFrame(data).assign(given=labels), job, align_to=replace(as_earlier(earlier), predictor=predictor)
    ).best


def listed(clustering, which):
    return {one["cluster"]: one["name"] for one in clustering.candidate.details[which]}


LINE = {"x": np.arange(100)}


@pytest.mark.parametrize(
    ("old", "new", "carried"),
    [
        pytest.param([60, 40], [45, 15, 40], {"n0": "o0", "n2": "o1"}, id="the bulk of a split"),
        pytest.param([60, 40], [20, 20, 20, 40], {"n3": "o1"}, id="an even split"),
        pytest.param([50, 10, 40], [60, 40], {"n0": "o0", "n1": "o2"}, id="the bulk of a merge"),
        pytest.param([20, 20, 20, 40], [60, 40], {"n1": "o3"}, id="an even merge"),
        pytest.param([10, 90], [100], {"n0": "o1"}, id="a small cluster that is swallowed"),
        pytest.param([40, 40, 20], [19, 40, 41], {}, id="half of each"),
    ],
)
def test_a_name_goes_only_to_a_cluster_that_is_mostly_the_same_rows(old, new, carried):
    old_names = [f"o{place}" for place in range(len(old))]
    new_names = [f"n{place}" for place in range(len(new))]
    first = validate(LINE, np.repeat(old_names, old), indices=[])
    second = realigned(first, LINE, np.repeat(new_names, new))
    expected = np.repeat([carried.get(name, name) for name in new_names], new)
    assert [second.names[label] for label in second.labels] == expected.tolist()
    kept = {number: name for number, name in second.names.items() if name in old_names}
    assert kept.items() <= first.names.items()
    assert listed(second, "retired") == dict(first.names.items() - kept.items())
    assert listed(second, "new") == dict(second.names.items() - kept.items())
    assert not listed(second, "new").keys() & first.names.keys()


def test_clusters_that_cut_across_the_earlier_ones_take_no_name():
    grid = {"x": np.arange(100) % 10, "y": np.arange(100) // 10}
    first = validate(grid, np.where(grid["x"] < 5, "left", "right"), indices=[])
    assert realigned(first, grid, np.where(grid["y"] < 5, "low", "high")).names.keys() == {2, 3}


def test_a_retired_number_is_not_used_again():
    first = validate(LINE, np.repeat(["a", "b", "c"], [60, 30, 10]), indices=[])
    second = realigned(first, LINE, np.repeat(["a", "b"], [60, 40]))
    third = realigned(second, LINE, np.repeat(["new", "a", "b"], [10, 50, 40]))
    assert (listed(second, "retired"), third.names) == ({2: "c"}, {0: "a", 1: "b", 3: "new"})


def test_a_new_cluster_does_not_repeat_a_name_that_is_carried_over():
    first = validate(LINE, np.repeat(["a", "b"], [60, 40]), indices=[])
    assert realigned(first, LINE, np.repeat(["b", "x", "y"], [10, 50, 40])).names == {0: "a", 1: "b", 2: "b (2)"}


def test_a_far_new_group_does_not_take_the_name_of_the_cluster_nearest_to_it():
    first = validate(LINE, np.repeat(["left", "right"], 50), indices=[])
    later = {"x": np.concatenate([np.arange(100), np.arange(1000, 1200)])}
    second = realigned(first, later, np.repeat(["a", "b", "far"], [50, 50, 200]))
    assert [second.names[second.labels[row]] for row in (0, 50, 100)] == ["left", "right", "far"]


def test_rows_with_no_evidence_count_for_no_cluster():
    first = validate(LINE, np.repeat(["left", "right"], 50), indices=[])
    later = {"x": np.append(np.arange(100), [np.nan] * 200)}
    second = realigned(first, later, np.repeat(["a", "b", "empty"], [50, 50, 200]))
    assert [second.names[second.labels[row]] for row in (0, 50, 100)] == ["left", "right", "empty"]


def test_rows_count_by_their_weights_which_follow_the_new_numbers():
    first = validate(LINE, np.repeat(["a", "b"], [60, 40]), indices=[])
    weighted = LINE | {"w": np.repeat([20, 1], [10, 90])}
    second = realigned(first, weighted, np.repeat(["heavy", "light", "y"], [10, 50, 40]), features={"row_weights": "w"})
    assert [(one.name, one.weighted_size) for one in second.clusters] == [("a", 200), ("b", 40), ("light", 50)]
