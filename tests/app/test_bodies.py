import codecs
import json

import pytest

from rowkin.errors import InvalidInput
from rowkin_app.bodies import MAX_SPEC_VALUES, Unparsed, parse_spec
from rowkin_store.requests import JobRequest

SWEEP = {"kind": "sweep", "dataset_id": "d"}


def parsed(fields, opening=b""):
    return parse_spec(Unparsed(opening + json.dumps(SWEEP | fields).encode()), JobRequest, max_depth=8)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "mine"}, "no field 'name'. Choose from 'algorithms', "),
        ({"k": {"maxi": 3}}, "Did you mean 'max'?"),
        ({"algorithms": [{"name": "kmeans", "gamma": 1}]}, "Choose from 'components', 'name', 'pilot_rows', 'reduce'"),
        ({"algorithms": [{"name": "kprototypes", "gama": 1}]}, "Did you mean 'gamma'?"),
        ({"algorithms": [{"name": "pretopomd", "networks": {"a": {"colums": ["x"]}}}]}, "Did you mean 'columns'?"),
        ({"kind": "study", "datasets": [{"dataset_id": "d"}], "sweep": {"sead": 1}}, "Did you mean 'seed'?"),
        ({"features": {"levels": {"size": ["S", "\ud800"]}}}, "not JSON"),
        ({"features": {"levels": {"size": ["S", "\0"]}}}, "NUL"),
        ({"features": {"exclude": ["x"] * MAX_SPEC_VALUES}}, "more than 100,000 values"),
        (dict.fromkeys(map(str, range(20_000)), 0), "20,000 of the fields are wrong"),
        ({"k": [[[[[[[[1]]]]]]]]}, "nested more than 8"),
    ],
)
def test_a_bad_body_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InvalidInput) as refused:
        parsed(fields)
    assert cause in str(refused.value)


@pytest.mark.parametrize("text", ["[" * 50, "," * MAX_SPEC_VALUES, r"\u0000", '\\"[', "😀"], ids=lambda text: text[:6])
def test_text_is_not_taken_for_structure(text):
    assert parsed({"truth": text}, opening=codecs.BOM_UTF8).truth == text


def test_a_field_that_is_only_faintly_alike_is_not_suggested():
    body = Unparsed(b'{"kind": "generate", "generator": "catbird", "name": "mine"}')
    with pytest.raises(InvalidInput, match="Choose from"):
        parse_spec(body, JobRequest, max_depth=8)
