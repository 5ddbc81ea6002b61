import numpy as np
import pytest

from rowkin.clusterings.explanation import explanation_of
from tests.support import random_table, validate


def rows_meeting(condition, frame):
    cells = frame[condition.column]
    if condition.test == "is":
        return cells.isin(condition.values)
    if condition.test == ">":
        return cells > condition.bound
    return cells <= condition.bound


@pytest.mark.parametrize("seed", range(4))
def test_rules_combinations_and_typical_rows_are_true_of_the_table(seed):
    frame, labels = random_table(seed, 300, 2, 4, gaps=0.05)
    found = validate(frame, labels)
    explanation = explanation_of(found.predictor)
    for one in explanation.clusters:
        inside = found.labels == one.cluster
        meets = np.ones(len(frame), bool)
        for condition in one.rule.conditions:
            meets &= rows_meeting(condition, frame).to_numpy()
        assert (one.rule.precision, one.rule.recall) == pytest.approx((inside[meets].mean(), meets[inside].mean()))
        assert min(one.rule.precision, one.rule.recall) > 0.55
        for combination in (c for c in one.combinations if all(name[0] == "c" for name, _ in c.values)):
            has = np.all([frame[name] == value for name, value in combination.values], axis=0)
            assert (combination.support, combination.lift) == pytest.approx(
                (has[inside].mean(), has[inside].mean() / has.mean())
            )
        assert all(inside[row.row] and frame.iloc[row.row].to_dict() == row.values for row in one.typical_rows)
    assert any(one.combinations for one in explanation.clusters)
    filled = frame["x0"].fillna(frame["x0"].mean())
    importance = {one.column: one.importance for one in explanation.importance}
    assert importance["x0"] == pytest.approx(filled.groupby(labels).transform("mean").var() / filled.var())
