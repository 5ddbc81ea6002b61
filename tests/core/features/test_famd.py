"""Factor analysis of mixed data against R's FactoMineR."""

import json

import numpy as np
import pandas as pd
import pytest

from rowkin.features.famd import Famd
from tests.reference import figures
from tests.support import read, validate, values


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_famd_is_factominers(penguins, scale):
    table = read(penguins.dropna(), scale=scale)
    case = figures("famd")
    famd = Famd.fit(table, 11)
    assert famd.eigenvalues == pytest.approx(case["eigenvalues"], abs=1e-9)
    assert famd.inertia == pytest.approx(sum(case["eigenvalues"]))
    assert np.abs(famd.coordinates(table.whole)[0]) == pytest.approx(case["abs_coordinates_row0"], abs=1e-9)
    features = {"missing": "drop", "scale": scale}
    found = values(validate(penguins, penguins["species"] == "Gentoo", distance="famd", features=features))
    scores = case["gentoo_8_components_sklearn"]
    assert {name: found[name] for name in scores} == pytest.approx(scores, rel=1e-9)


def test_famd_of_the_pretopomd_papers_base_case_is_factominers(shared):
    reference = json.loads((shared / "expected/mixed.json").read_text())["famd"]
    base = pd.read_csv(shared / "data/reference/base_generated.csv", dtype={f"c{j}": str for j in range(5)})
    assert Famd.fit(read(base), 15).eigenvalues == pytest.approx(reference["base_generated"]["eigenvalues"], abs=1e-9)


def test_famd_of_a_wide_table_matches_the_dense_route(penguins, monkeypatch):
    table = read(penguins)
    dense = Famd.fit(table, 3)
    monkeypatch.setattr("rowkin.features.famd.DENSE_WIDTH", 0)
    monkeypatch.setattr("rowkin.features.famd.DENSE_WIDTH_PER_COMPONENT", 0)
    assert Famd.fit(table, 3).coordinates(table.whole) == pytest.approx(dense.coordinates(table.whole), abs=1e-4)
