import pytest

from rowkin.errors import InvalidInput
from rowkin.specs.algorithms import ALGORITHMS
from tests.support import cluster

FIND_THEIR_OWN_K = [name for name, spec in ALGORITHMS.items() if spec.about.finds_k and not spec.about.needs_extra]


@pytest.mark.parametrize("algorithm", FIND_THEIR_OWN_K)
def test_a_single_row_gets_one_cluster_or_a_reason(algorithm):
    try:
        outcome = cluster({"c": ["a"]}, algorithm, features={"include": ["c"]}).candidate.sizes
    except InvalidInput as refusal:
        outcome = str(refusal)
    assert outcome == [1] or ("found no clustering" in outcome and "The fit failed" not in outcome)
