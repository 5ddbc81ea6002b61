"""The indices against R, scikit-learn and the papers' authors' programs."""

import json

import numpy as np
import pandas as pd
import pytest

from tests import reference
from tests.support import validate, values

CATEGORICAL_CASES = reference.figures("categorical_indices")["cases"]


def features_and_labels(table, case):
    """A case's clusters are the combinations of values in its columns `partition_by`, some of them merged."""
    labels = table[case["partition_by"]].agg("|".join, axis=1).replace(case["merge"])
    return table.drop(columns="truth", errors="ignore"), labels


def assert_gives_the_figures(table, case):
    frame, labels = features_and_labels(table, case)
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


@pytest.mark.parametrize("case", CATEGORICAL_CASES, ids=lambda case: "-".join([case["table"], *case["partition_by"]]))
def test_categorical_indices(case):
    assert_gives_the_figures(reference.table(case["table"]), case)


@pytest.mark.parametrize(
    ("name", "column"),
    [("car", "truth"), ("lymphography", "truth"), ("lymphography", "x14"), ("hayes_roth", "truth"), ("spect", "truth")],
)
def test_categorical_indices_on_tables_that_no_package_supplies(shared, name, column):
    cases = json.loads((shared / "expected/categorical-indices.json").read_text())["cases"]
    [case] = [one for one in cases if one["data"] == f"categorical/{name}.csv" and one["partition_by"] == [column]]
    assert_gives_the_figures(pd.read_csv(shared / "data" / case["data"], dtype=str, keep_default_na=False), case)


@pytest.mark.parametrize(
    ("position", "name", "certain", "others"),
    [
        (0, "PURPLE|LARGE", {"PURPLE", "LARGE"}, [0.5] * 4),
        (1, "YELLOW", {"YELLOW"}, [0.5] * 6),
        (2, "vhigh", {"vhigh"}, [0.25] * 8 + [1 / 3] * 9),
    ],
)
def test_descriptors_of_the_sledgeh_papers_tables(position, name, certain, others):
    case = CATEGORICAL_CASES[position]
    frame, labels = features_and_labels(reference.table(case["table"]), case)
    descriptors = next(one for one in validate(frame, labels).clusters if one.name == name).descriptors
    assert {(d.value, d.support) for d in descriptors[: len(certain)]} == {(value, 1) for value in certain}
    assert sorted(d.support for d in descriptors[len(certain) :]) == pytest.approx(others)


@pytest.mark.parametrize("case", reference.figures("numeric_indices")["cases"], ids=["whole", "unbalanced"])
def test_numeric_indices(case):
    rows = np.concatenate([np.arange(start, stop) for start, stop in case["row_ranges"]])
    frame = reference.table(case["table"]).iloc[rows]
    found = values(validate(frame.drop(columns="species"), frame["species"], features={"scale": "none"}))
    assert {name: found[name] for name in case["scores"]} == pytest.approx(case["scores"], abs=1e-9)
