import numpy as np
import pytest

from rowkin.selection.rules import position
from rowkin.specs.indices import ChoiceRule


@pytest.mark.parametrize(
    ("rule", "curve", "k"),
    [
        (ChoiceRule.MAX, [1, 3, 3, 2], 3),
        (ChoiceRule.MIN, [4, 3, 1, 2], 4),
        (ChoiceRule.ELBOW, [100, 60, 20, 18, 17], 4),
        (ChoiceRule.KNEE, [0, 0.1, 0.9, 0.95, 1], 4),
        (ChoiceRule.PLATEAU, [0.2, 0.5, 0.8, 0.801, 0.9], 4),
        (ChoiceRule.LEAST_RATIO, [100, 90, 30, 29, 35, 1], 4),
        (ChoiceRule.MAX_NORMALISED, [0.8, 0.78, 0.6], 3),
        (ChoiceRule.MIN_PER_LOG_K, [0.3, 0.35, 0.9], 3),
    ],
)
def test_rules_for_choosing_k(rule, curve, k):
    assert 2 + position(rule, np.arange(2, 2 + len(curve)), np.array(curve, float)) == k
