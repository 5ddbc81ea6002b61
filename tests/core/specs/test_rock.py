import pytest
from pydantic import ValidationError

from rowkin.specs.rock import Rock


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"theta": 1.2}, "from 0 to 1"),
        ({"theta": [0.5, -1]}, "from 0 to 1"),
        ({"h": 1}, "must be above 1"),
        ({"theta": 1}, "must be above 1"),
        ({"theta": 0.8, "h": "c*f", "c": 2}, "h is 0.22"),
        ({"f": "__import__('os')"}, "no form of f"),
    ],
)
def test_invalid_parameters_are_explained(given, cause):
    with pytest.raises(ValidationError, match=cause):
        Rock(**given)
