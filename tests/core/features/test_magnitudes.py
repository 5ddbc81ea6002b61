"""Numbers of any finite size: columns in extreme units, single far cells, and new rows far from the fitted ones."""

import json
import statistics

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

from rowkin.errors import InvalidInput
from rowkin.features.source import Source, as_table
from rowkin.pipeline import run
from rowkin.specs.algorithms import ALGORITHMS
from rowkin.specs.jobs import Validate
from tests.support import cluster, groups, p_values, random_table, read, rescaled, separate_blobs, values

ALL = [
    *({"name": name} for name, spec in ALGORITHMS.items() if not spec.about.needs_extra),
    {"name": "kmeans", "reduce": "famd"},
    {"name": "mixture", "covariance": "full"},
    {"name": "pretopomd", "networks": {"near": {"columns": ["x0", "x1"]}}},
]
every_algorithm = pytest.mark.parametrize("algorithm", ALL, ids=lambda spec: "-".join(spec) + "-" + spec["name"])
every_scale = pytest.mark.parametrize("scale", ["standard", "robust", "range", "none"])


def fitted(frame, algorithm, scale, k=3, **spec):
    return cluster(frame, algorithm, k, features={"scale": scale}, descriptors=0, **spec)


@pytest.mark.parametrize(("factor", "offset"), [(1e-300, 0), (1e300, 0), (1e300, 1e304), (1, 1e15), (1e-320, 0)])
def test_moments_are_those_of_exact_arithmetic(factor, offset, monkeypatch):
    monkeypatch.setattr("rowkin.features.source.batch_rows", lambda _: 300)
    column = np.random.default_rng(0).integers(1000, size=1000) * factor + offset
    [number] = read({"x": column}).encoder.numbers
    assert number.mean == pytest.approx(statistics.mean(column.tolist()), rel=1e-14, abs=1e-323)
    assert number.deviation == pytest.approx(statistics.pstdev(column.tolist()), rel=1e-5, abs=0)


@every_algorithm
@pytest.mark.parametrize(("seed", "scale"), [(0, "standard"), (1, "robust"), (2, "range")])
def test_any_rescaling_of_the_columns_gives_the_same_labels(algorithm, seed, scale):
    frame, _ = random_table(seed, 120, numbers=4, gaps=0.03)
    frame[["x0", "x1"]] = separate_blobs(2, 0, rows=120)[0]
    k = None if ALGORITHMS[algorithm["name"]].about.finds_k else 3
    expected = fitted(frame, algorithm, scale, k).labels
    assert fitted(rescaled(frame, seed), algorithm, scale, k).labels.tolist() == expected.tolist()


@every_algorithm
@pytest.mark.parametrize("factor", [1e-300, 1e-20, 1e300])
def test_unscaled_numbers_give_the_same_labels_in_any_common_unit(algorithm, factor):
    frame, _ = separate_blobs(4, 0, rows=120)
    assert groups(fitted(frame * factor, algorithm, "none").labels) == groups(fitted(frame, algorithm, "none").labels)


@every_algorithm
def test_a_huge_offset_gives_the_same_labels(algorithm):
    frame = (separate_blobs(4, 0, rows=120)[0] * 1000).round()
    expected = fitted(frame, algorithm, "standard").labels
    assert groups(fitted(frame + 1e15, algorithm, "standard").labels) == groups(expected)


def test_distances_between_extreme_unscaled_numbers_come_with_their_unit():
    data = {"x": np.array([0, 1, 4, 5]) * 1e300, "given": [0, 0, 1, 1]}
    outcome = run(data, Validate(labels=["given"], features={"scale": "none"}, descriptors=0))
    assert outcome.result.notes[0].endswith("in units of 1e+201.")
    assert values(outcome.clusterings[0])["max_diameter"] * 1e201 == pytest.approx(1e300)


@every_algorithm
@every_scale
def test_p_values_are_clustered_and_scored(algorithm, scale):
    frame, _ = p_values()
    clustering = fitted(frame, algorithm, scale, k=2, indices=["silhouette", "calinski_harabasz"])
    assert clustering.candidate.k >= 2
    assert all(np.isfinite(value) and value != 0 for value in values(clustering).values())


@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical", "mixture"])
def test_the_groups_beside_p_values_are_found(algorithm):
    frame, truth = p_values()
    assert adjusted_rand_score(truth, fitted(frame, algorithm, "range", k=2).labels) > 0.8


@pytest.mark.parametrize("scale", ["standard", "robust", "none"])  # Under `range`, no cell is far.
@pytest.mark.parametrize("cell", [1e13, -3e38])
@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical", "mixture", "fuzzy_cmeans", "kamila", "clustmd"])
def test_one_huge_cell_is_a_cluster_and_leaves_the_others_as_they_are(algorithm, cell, scale):
    frame, truth = separate_blobs(5, 0, rows=200)
    frame.loc[7, "x0"] = cell
    labels = fitted(frame, algorithm, scale, k=4).labels
    assert groups(labels) == groups(truth.where(truth.index != 7, -1))


@pytest.mark.parametrize("covariance", ["full", "shared"])
@pytest.mark.parametrize("cell", [1e6, 1e13])
def test_a_correlated_mixture_keeps_a_cluster_whose_only_row_has_a_gap(covariance, cell):
    frame, truth = separate_blobs(5, 0, rows=200)
    frame.loc[7, ["x0", "x1"]] = [cell, np.nan]
    labels = cluster(frame, {"name": "mixture", "covariance": covariance}, 4).labels
    assert groups(labels) == groups(truth.where(truth.index != 7, -1))


def test_a_gap_does_not_draw_a_row_to_a_far_centre():
    frame, _ = separate_blobs(5, 0, gaps=0.05, rows=200)
    frame.loc[7, "x0"] = 1e3
    expected = fitted(frame, "kmeans", "robust", k=4).labels
    frame.loc[7, "x0"] = 1e13
    assert groups(fitted(frame, "kmeans", "robust", k=4).labels) == groups(expected)


def test_a_huge_cell_costs_the_others_no_digits_where_most_are_zero():
    column = np.concatenate([np.zeros(160), np.random.default_rng(0).random(39), [1e20]])
    assert read({"x": column}, scale="none").whole.scaled[:, 0] == pytest.approx(column, rel=1e-9, abs=1e-9)


@every_algorithm
@pytest.mark.parametrize(("factor", "scale"), [(1e-300, "standard"), (1, "none")])
def test_new_rows_far_outside_the_fitted_range_are_novel(algorithm, factor, scale):
    frame, _ = separate_blobs(4, 0, rows=120)
    predictor = fitted(frame * factor, algorithm, scale).predictor
    far = pd.DataFrame(
        [[1.7e308] * 4, [-1e300, 0, 0, 0], [np.inf, 0, np.nan, 0], [1e30, -1e30, 0, 0]], columns=[*frame]
    )
    assignments = predictor.assign(as_table(far).to_batches()[0])
    assert all(one.novel and -1 <= one.cluster < 3 for one in assignments)
    json.dumps([one.model_dump() for one in assignments], allow_nan=False)


@pytest.mark.parametrize("cell", [np.inf, -1.7e308])
def test_a_cell_whose_differences_are_not_finite_is_refused(cell):
    with pytest.raises(InvalidInput, match="'x' holds a number beyond"):
        read({"x": [0, 1, cell]})


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, lambda cells: {"x": pa.array(cells["x"], pa.float32())}])
def test_nan_in_arrow_and_polars_is_a_gap(make):
    data = make({"x": [1.0, np.nan, 1.0, None]})
    [column] = Source.of(data).columns
    assert (column.kind, column.missing, column.distinct) == ("constant", 2, 1)
