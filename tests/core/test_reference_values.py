"""Against R, scikit-learn and the papers' authors' programs."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.features.famd import Famd
from rowkin.jobs.generate import catbird, catbird_sizes
from tests.support import expected, read, shared, validate, values


def categorical_case(position):
    case = expected("categorical-indices")["cases"][position]
    frame = pd.read_csv(shared(f"data/{case['data']}"), dtype=str, keep_default_na=False)
    return case, frame.drop(columns="truth"), frame[case["partition_by"]].agg("|".join, axis=1).replace(case["merge"])


@pytest.mark.parametrize("position", range(15))
def test_categorical_indices(position):
    case, frame, labels = categorical_case(position)
    clustering = validate(frame, labels, distance="euclidean")
    assert {name: values(clustering)[name] for name in case["scores"]} == pytest.approx(case["scores"], abs=1e-9)
    found = {one.name: one for one in clustering.clusters}
    for one in case["clusters"]:
        scores = found[one["name"]].scores
        assert found[one["name"]].size == one["size"]
        assert [scores[f"sledge_{part}"] for part in "SLED"] == pytest.approx([one[part] for part in "SLED"], abs=1e-9)
        assert (scores["sledge"], scores["sledgeh"]) == pytest.approx((one["sledge"], one["sledgeh"]), abs=1e-9)

    def only(table, index):
        return next(iter(values(validate(table, labels, indices=[index])).values()))

    assert {
        "silhouette_gower": only(frame, "silhouette"),
        "cubage_of_one_hot_table": only(pd.get_dummies(frame), "cubage"),
        "sledge_harmonic": only(frame, {"name": "sledge", "aggregation": "harmonic"}),
        "sledgeh_threshold_0_5": only(frame, {"name": "sledgeh", "threshold": 0.5}),
        "sledgeh_threshold_1": only(frame, {"name": "sledgeh", "threshold": 1}),
    } == pytest.approx(case["variants"], abs=1e-9)


@pytest.mark.parametrize(
    ("position", "name", "certain", "others"),
    [
        (0, "PURPLE|LARGE", {"PURPLE", "LARGE"}, [0.5] * 4),
        (1, "YELLOW", {"YELLOW"}, [0.5] * 6),
        (2, "vhigh", {"vhigh"}, [0.25] * 8 + [1 / 3] * 9),
    ],
)
def test_descriptors_of_the_sledgeh_papers_tables(position, name, certain, others):
    _, frame, labels = categorical_case(position)
    descriptors = next(one for one in validate(frame, labels).clusters if one.name == name).descriptors
    assert {(d.value, d.support) for d in descriptors[: len(certain)]} == {(value, 1) for value in certain}
    assert sorted(d.support for d in descriptors[len(certain) :]) == pytest.approx(others)


@pytest.mark.parametrize("position", range(2))
def test_numeric_indices(position):
    case = expected("numeric-indices")["cases"][position]
    frame = pd.read_csv(shared(f"data/{case['data']}")).iloc[
        np.concatenate([np.arange(*r) for r in case["row_ranges"]])
    ]
    found = values(validate(frame.drop(columns="Species"), frame["Species"], features={"scale": "none"}))
    assert {name: found[name] for name in case["scores"]} == pytest.approx(case["scores"], abs=1e-9)


@pytest.fixture
def penguins():
    return pd.read_csv(shared("data/reference/penguins.csv")).astype({"year": str})


def test_gower_is_daisys(penguins):
    reference = expected("mixed")["gower"]
    matrix = distance_matrix(Metric("gower").space(read(penguins).whole))[:, :344]
    for pair in reference["pairs"]:
        assert matrix[pair["i"], pair["j"]] == pytest.approx(pair["distance"], abs=1e-9)
    assert matrix[np.triu_indices(344, 1)].mean() == pytest.approx(reference["mean_344"], abs=1e-9)
    found = values(validate(penguins, penguins["species"] == "Gentoo", features={"missing": "drop"}))
    assert found["silhouette"] == pytest.approx(reference["gentoo_silhouette_333"], abs=1e-9)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_famd_is_factominers(penguins, scale):
    reference, table = expected("mixed")["famd"], read(penguins.dropna(), scale=scale)
    case, famd = reference["penguins_333_year_categorical"], Famd.fit(table, 11)
    assert famd.eigenvalues == pytest.approx(case["eigenvalues"], abs=1e-9)
    assert famd.inertia == pytest.approx(sum(case["eigenvalues"]))
    assert np.abs(famd.coordinates(table.whole)[0]) == pytest.approx(case["abs_coordinates_row0"], abs=1e-9)
    features = {"missing": "drop", "scale": scale}
    found = values(validate(penguins, penguins["species"] == "Gentoo", distance="famd", features=features))
    scores = case["gentoo_8_components_sklearn"]
    assert {name: found[name] for name in scores} == pytest.approx(scores, rel=1e-9)
    base = pd.read_csv(shared("data/reference/base_generated.csv"), dtype={f"c{j}": str for j in range(5)})
    assert Famd.fit(read(base), 15).eigenvalues == pytest.approx(reference["base_generated"]["eigenvalues"], abs=1e-9)


def test_famd_of_a_wide_table_matches_the_dense_route(penguins, monkeypatch):
    table = read(penguins)
    dense = Famd.fit(table, 3)
    monkeypatch.setattr("rowkin.features.famd.DENSE_WIDTH", 0)
    assert Famd.fit(table, 3).coordinates(table.whole) == pytest.approx(dense.coordinates(table.whole), abs=1e-4)


def test_catbird_is_the_authors_generator():
    table = catbird(catbird_sizes(3, balanced=True), 30, 20, lam=0.9, eps=0.1, seed=158)
    cells = table.drop_columns("truth").to_pandas().to_numpy(np.uint8)
    digest = hashlib.sha256(cells.tobytes()).hexdigest()
    assert digest == "05deb5b4b79570aa424daf594aeaf55c7ff63b37e8090ee86465357360ed5b24"
