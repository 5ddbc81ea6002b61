"""A table does not drift from itself, nor from another of the same population, and real drift is found."""

import numpy as np
import pandas as pd
import pytest

from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.assign import assign
from tests.support import as_earlier, cluster, validate

STEADY = 0.1
SHIFTED = 0.25


def drift_under(clustering, data):
    return assign(Source.of(data), as_earlier(clustering), Host()).result.drift


def indices(drift):
    return {"clusters": drift.psi} | {column.column: column.psi for column in drift.columns}


def plain_psi(before, after):
    return sum((new - old) * np.log(new / old) for old, new in zip(before, after, strict=True))


def customers(random, rows):
    """Two groups, with a column of each kind that chance can make look shifted."""
    group = random.integers(2, size=rows)
    return pd.DataFrame(
        {
            "x": random.normal(6 * group),
            "far": random.standard_cauchy(rows),
            "gaps": np.where(random.random(rows) < 0.3, np.nan, random.normal(size=rows)),
            "region": random.choice(list("abcde"), rows, p=[0.6, 0.3, 0.08, 0.015, 0.005]),
            "shop": random.integers(3000, size=rows).astype(str),
            "product": (random.zipf(1.2, rows) % 100_000).astype(str),
            "basket": [[str(item) for item in items] for items in (random.zipf(1.5, (rows, 3)) % 500).tolist()],
            "copies": np.where(group, 5, 1),
            "weight": random.lognormal(group),
        }
    )


def fitted(table, **features):
    weights = {"x": 100}
    return cluster(
        table, "kmeans", 2, descriptors=0, features={"exclude": ["copies", "weight"], "weights": weights} | features
    )


@pytest.mark.parametrize("rows", [40, 1000, 40_000])
@pytest.mark.parametrize("features", [{}, {"row_weights": "copies"}, {"row_weights": "weight"}, {"missing": "drop"}])
def test_a_table_does_not_drift_from_itself(rows, features):
    table = customers(np.random.default_rng(rows), rows)
    found = indices(drift_under(fitted(table, **features), table[::-1]))
    assert max(found.values()) < (0.05 if rows > 10_000 else 1e-9), found


def test_a_partition_that_the_features_do_not_determine_does_not_drift_from_itself():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.choice(list("abc"), 3000), "b": random.choice(list("xy"), 3000)})
    assert drift_under(validate(table, random.random(3000) < 0.3, indices=[]), table).raw_psi == pytest.approx(0)


def test_outliers_are_no_drift():
    table = customers(np.random.default_rng(0), 1000)[["x", "far"]]
    found = cluster(table, "hdbscan")
    assert found.candidate.outliers
    assert max(indices(drift_under(found, table)).values()) == pytest.approx(0)


def test_an_assigned_table_is_the_base_for_what_is_assigned_under_it():
    random = np.random.default_rng(0)
    later = customers(random, 1000).assign(x=lambda table: table["x"] + 3)
    assigned = assign(Source.of(later), as_earlier(fitted(customers(random, 1000))), Host()).best
    assert max(indices(drift_under(assigned, later)).values()) < 0.01


@pytest.mark.parametrize("fitted_rows", [100, 3000])
@pytest.mark.parametrize("features", [{}, {"row_weights": "weight"}])
def test_other_rows_of_the_same_population_are_seldom_taken_for_drift(fitted_rows, features):
    random = np.random.default_rng(fitted_rows)
    found = fitted(customers(random, fitted_rows), **features)
    batches = [customers(random, rows) for rows in [1, 3, 10, 30, 100, 300, 3000] * 3]
    values = np.array([list(indices(drift_under(found, batch)).values()) for batch in batches])
    assert np.mean(values > STEADY) < 0.02


@pytest.mark.parametrize(
    ("column", "rows", "change"),
    [
        ("x", 40, lambda table: table["x"] % 1 + 6),
        ("gaps", 1000, lambda table: table["gaps"] + 1),
        ("gaps", 1000, lambda table: table["gaps"].fillna(0)),
        ("region", 10, lambda table: "c"),
        ("region", 1000, lambda table: table["region"].replace("b", "unseen")),
        ("region", 1000, lambda table: table["region"].mask(table["region"] == "b")),
        ("shop", 20_000, lambda table: (table["shop"].astype(int) // 2 * 2).astype(str)),
        ("product", 1000, lambda table: table["product"].where(table.index % 2 == 0, "unseen")),
        ("basket", 1000, lambda table: [[item for item in items if item != "1"] for items in table["basket"]]),
    ],
)
def test_real_drift_is_found_in_its_column_alone(large_fit, column, rows, change):
    table = customers(np.random.default_rng(rows), rows)
    found = indices(drift_under(large_fit, table.assign(**{column: change})))
    shifted = {column, "clusters"} if column == "x" else {column}
    assert {name for name, psi in found.items() if psi > SHIFTED} == shifted, found


@pytest.mark.parametrize(("fitted_rows", "rows"), [(60_000, 60_000), (60_000, 5000), (10_000, 10_000)])
def test_the_loss_of_half_of_many_rare_levels_is_drift(fitted_rows, rows):
    random = np.random.default_rng(0)

    def shops(rows, levels):
        return pd.DataFrame({"x": random.normal(size=rows), "shop": random.integers(levels, size=rows).astype(str)})

    table = shops(fitted_rows, 5000)
    found = cluster(table, "kmeans", 2, descriptors=0, features={"include": ["x", "shop"]})
    for steady in (table, shops(rows, 5000)):
        assert indices(drift_under(found, steady))["shop"] < 0.05
    assert indices(drift_under(found, shops(rows, 2500)))["shop"] > SHIFTED


def test_heavy_rows_with_levels_of_their_own_do_not_make_others_seem_to_vanish():
    random = np.random.default_rng(0)

    def shops(rows):
        shop = random.integers(5000, size=rows).astype(str)
        weights = random.choice([0.01, 0.3, 1.1], rows, p=[0.2, 0.7, 0.1])
        return pd.DataFrame({"x": random.normal(size=rows), "shop": shop, "w": weights})

    found = cluster(shops(10_000), "kmeans", 2, descriptors=0, features={"include": ["x", "shop"], "row_weights": "w"})
    assert indices(drift_under(found, shops(1000)))["shop"] < STEADY


@pytest.mark.parametrize("rows", [100, 300, 1000])
def test_a_heavy_row_does_not_make_its_rare_level_seem_to_have_grown(rows):
    random = np.random.default_rng(rows)

    def shops(rows):
        shop = random.integers(5000, size=rows).astype(str)
        return pd.DataFrame({"x": random.normal(size=rows), "shop": shop, "w": random.lognormal(size=rows)})

    found = cluster(shops(10_000), "kmeans", 2, descriptors=0, features={"include": ["x", "shop"], "row_weights": "w"})
    assert max(indices(drift_under(found, shops(rows)))["shop"] for _ in range(15)) < STEADY


@pytest.fixture(scope="module")
def large_fit():
    return fitted(customers(np.random.default_rng(1), 20_000))


def test_a_change_of_weights_alone_is_drift_even_in_a_table_of_a_few_counted_rows():
    counted = pd.DataFrame({"c": list("abc"), "copies": [5000, 3000, 2000]})
    found = validate(counted, [0, 1, 2], indices=[], features={"row_weights": "copies"})
    drift = drift_under(found, counted.assign(copies=[2000, 3000, 5000]))
    assert indices(drift) == pytest.approx(
        dict.fromkeys(["clusters", "c"], plain_psi([0.5, 0.3, 0.2], [0.2, 0.3, 0.5]))
    )


@pytest.mark.parametrize("copies", [1, 20])
def test_drift_is_the_psi_of_the_clusters_and_of_each_column_with_outliers_and_gaps_counted(copies):
    old = pd.DataFrame({"c": np.repeat(["a", "b", "c"], [50, 30, 20]), "d": ([None] + ["x"] * 9) * 10})
    new = pd.DataFrame({"c": np.repeat(["a", "b", "c"], [20, 30, 50]), "d": ([None] + ["x"] * 4) * 20})
    old, new = (pd.concat([table] * copies, ignore_index=True) for table in (old, new))
    first = validate(old, old["c"].mask(old["c"] == "c"), indices=[], features={"include": ["c", "d"]})
    drift = drift_under(first, new)
    shares = {share.cluster: (share.before, share.after) for share in drift.shares}
    assert shares == {0: (0.5, 0.2), 1: (0.3, 0.3), -1: (0.2, 0.5)}
    assert [column.column for column in drift.columns] == ["c", "d"]
    of_clusters = plain_psi([0.5, 0.3, 0.2], [0.2, 0.3, 0.5])
    expected = [of_clusters, of_clusters, plain_psi([0.9, 0.1], [0.8, 0.2])]
    assert [one.raw_psi for one in (drift, *drift.columns)] == pytest.approx(expected)
    if copies == 1:
        assert SHIFTED < drift.psi < of_clusters
    else:  # With so many rows, chance is negligible.
        assert [one.psi for one in (drift, *drift.columns)] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [30_000, 70_000])
def test_a_row_with_half_the_weight_is_no_drift_where_the_reference_is_a_sample(rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=rows), "y": random.normal(size=rows), "w": 1})
    table.loc[7, "w"] = rows
    found = cluster(table, "kmeans", 2, features={"row_weights": "w"})
    assert max(indices(drift_under(found, table)).values()) < 0.01
    assert indices(drift_under(found, table.assign(y=table["y"] + 2)))["y"] > SHIFTED
