import numpy as np
import pytest

from rowkin.results import Candidate, Score
from rowkin.selection.rules import choose, merit, position
from rowkin.specs.indices import ChoiceRule


@pytest.mark.parametrize(
    ("rule", "curve", "k"),
    [
        (ChoiceRule.MAX, [1, 3, 3, 2], 3),
        (ChoiceRule.MIN, [4, 3, 1, 2], 4),
        (ChoiceRule.ELBOW, [100, 60, 20, 18, 17], 4),
        (ChoiceRule.KNEE, [0, 0.1, 0.9, 0.95, 1], 4),
        (ChoiceRule.KNEE, [0, -1, 0.5, 0.9, 1], 5),
        (ChoiceRule.PLATEAU, [0.2, 0.5, 0.8, 0.801, 0.9], 4),
        (ChoiceRule.PLATEAU, [0, 0.9, 0.92, 0.925, 1], 4),
        (ChoiceRule.LEAST_RATIO, [100, 90, 30, 29, 35, 1], 4),
        (ChoiceRule.LEAST_RATIO, [100, 50, 10, 9], 4),
        (ChoiceRule.MAX_NORMALISED, [0.8, 0.78, 0.6], 3),
        (ChoiceRule.MAX_NORMALISED, [0.9, 0.8, 0.7], 2),
        (ChoiceRule.MIN_PER_LOG_K, [0.3, 0.35, 0.9], 3),
        (ChoiceRule.MIN_PER_LOG_K, [0.3, 0.46, 0.7], 3),
    ],
)
def test_rules_for_choosing_k(rule, curve, k):
    assert 2 + position(rule, np.arange(2, 2 + len(curve)), np.array(curve, float)) == k


def candidate(k, index, **score):
    scores = {index: Score(**score)}
    return Candidate(
        algorithm="kmeans", variant="kmeans", k=k, sizes=[], outliers=0, clustering_id="", scores=scores, details={}
    )


def test_of_perfect_candidates_the_smallest_k_is_chosen():
    perfect = [candidate(k, "dunn", value=None, perfect=True) for k in (4, 3, 5)]
    assert choose("dunn", [candidate(2, "dunn", value=9), *perfect]).k == 3


@pytest.mark.parametrize(("index", "better", "worse"), [("silhouette", 0.6, 0.4), ("davies_bouldin", 0.4, 0.6)])
def test_merit_is_higher_for_the_better_score(index, better, worse):
    merits = [merit(index, candidate(3, index, value=value)) for value in (better, worse, None)]
    assert merits[0] > merits[1] > merits[2]
