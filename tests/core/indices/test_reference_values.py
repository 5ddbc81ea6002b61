"""The indices against R, scikit-learn and the papers' authors' programs."""

import numpy as np
import pandas as pd
import pytest

from tests.support import expected, shared, validate, values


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
