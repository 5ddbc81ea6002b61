"""JSON, by Arrow's parser and by Python's."""

import json

import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import read


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize(
    "odd",
    [{}, {"word": "a}, {b"}, {"n": "NA"}, {"n": 2**53 + 1}, {"late": 1}, {"word": None}, {"day": "2024-01-02 03:04"}],
)
def test_json_reads_the_same_whether_or_not_it_is_flat_and_uniform(odd, lines):
    records = [{"n": n, "word": "ab"[n % 2], "day": f"2024-01-{n + 1:02}", "yes": n < 4} for n in (3, 1, 4, 2, 9)] * 2
    records.append(records[0] | odd)
    content = "\n".join(map(json.dumps, records)) if lines else json.dumps(records, indent=1)
    as_text = pd.DataFrame([{name: json.dumps(cell).strip('"') for name, cell in one.items()} for one in records])
    assert read(content).cells == read(as_text.to_csv(index=False)).cells


def test_json_numbers_that_are_wanted_as_text_keep_their_spelling():
    assert read('[{"id": 12345678901}, {"id": 1.10}]', text=["id"]).cells == {"id": ["12345678901", "1.10"]}
    assert read('[{"t": 1, "item": 4006381333931}]', layout="pairs").cells["items"] == [["4006381333931"]]


@pytest.mark.parametrize("above", ["// exported", "# exported", "```json"])
def test_json_under_a_comment_is_not_read_as_csv(above):
    with pytest.raises(InvalidInput, match="JSON is broken on line 1"):
        read(above + '\n{"x": 1, "y": 2}' * 3)


DEEP = json.loads('{"b":' * 12 + "1" + "}" * 12)


@pytest.mark.parametrize("block_records", [1, 10])
@pytest.mark.parametrize(
    "odd", [[[{"a": 1}], []], [[[1]], [[2]]], [["a"], "bc"], ["bc", ["a"]], ["a", "\ud800"], [DEEP, DEEP]], ids=ascii
)
def test_an_unusable_field_is_left_out(odd, block_records, monkeypatch):
    monkeypatch.setattr("rowkin_store.reading.formats.json_records._BLOCK_RECORDS", block_records)
    ingested, cells = read(json.dumps([{"odd": odd[0], "x": 1.5}, {"odd": odd[1], "x": 4}]))
    assert cells == {"x": [1.5, 4]}
    assert ingested.notes[0].startswith("Left out 'odd")
