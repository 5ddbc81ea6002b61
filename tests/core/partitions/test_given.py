import pytest

from rowkin.results import OUTLIER
from tests.support import validate


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        pytest.param(["a", "a", "a", None, "b"], [0, 0, 0, OUTLIER, 1], id="a gap"),
        pytest.param([0, 0, 0, -1, 1], [0, 0, 0, OUTLIER, 1], id="-1 among labels from 0"),
        pytest.param([1, 1, 1, -1, -1], [0, 0, 0, 1, 1], id="-1 and 1"),
        pytest.param([0, 0, 0, -1, -1, -2], [0, 0, 0, 1, 1, 2], id="-1 is not the lowest"),
    ],
)
def test_which_given_labels_mark_outliers(given, labels):
    found = validate({"x": range(len(given))}, given, indices=[])
    assert found.labels.tolist() == labels
    assert found.candidate.outliers == labels.count(OUTLIER)
