import numpy as np
import pandas as pd
import pytest

from tests.support import cluster, random_table, validate


@pytest.mark.parametrize("scale", ["standard", "robust", "range", "none"])
def test_descriptors_are_in_the_columns_own_units(scale):
    frame, labels = random_table(1, gaps=0.1)
    frame["x0"] = frame["x0"] * 1000 + 5
    for one in validate(frame, labels, features={"scale": scale, "weights": {"x0": 3}}).clusters:
        inside = labels == int(one.name)
        for found in one.descriptors:
            column = frame[found.column]
            if found.value is None:
                plain = column[inside].mean(), column[inside].std(ddof=0), column.mean(), column.corr(pd.Series(inside))
                assert (found.mean, found.deviation, found.overall_mean, found.strength) == pytest.approx(plain)
            else:
                has = (column == found.value).to_numpy()
                plain = has[inside].mean(), has[inside].mean() / has.mean(), np.corrcoef(has, inside)[0, 1]
                assert (found.support, found.lift, found.strength) == pytest.approx(plain)


def test_effects_are_cohens_d_and_h_against_the_other_clusters():
    frame, labels = random_table(1, gaps=0.1)
    for one in validate(frame, labels, indices=[]).clusters:
        inside = labels == int(one.name)
        for found in one.descriptors:
            column = frame[found.column]
            if found.value is None:
                pooled_deviation = (column - column.groupby(inside).transform("mean")).std(ddof=0)
                plain = (column[inside].mean() - column[~inside].mean()) / pooled_deviation
            else:
                has = column == found.value
                plain = 2 * np.arcsin(has[inside].mean() ** 0.5) - 2 * np.arcsin(has[~inside].mean() ** 0.5)
            assert found.effect == pytest.approx(plain, abs=1e-6)


def test_a_low_number_is_as_telling_as_a_high_one():
    data = {"weak": [0, 2, 1, 3], "strong": [10, 11, 0, 1]}
    for one in validate(data, [0, 0, 1, 1], indices=[]).clusters:
        assert [found.column for found in one.descriptors] == ["strong", "weak"]


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_means_are_reported_in_any_unit(unit):
    clustering = cluster({"x": [unit * cell for cell in (1, 2, 3, 11, 13)]}, "kmeans", 2)
    assert [one.descriptors[0].mean / unit for one in clustering.clusters] == pytest.approx([2, 12])
