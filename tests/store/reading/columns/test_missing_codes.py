import numpy as np
import pandas as pd
import pytest

from rowkin_store.reading.columns.missing_codes import Tally, find_codes
from tests.store.reading.files import as_csv, read, written

ROWS = 300


def codes_in(values, name="x"):
    tally = Tally()
    for batch in np.array_split(np.asarray(values, float), 3):
        tally.add(batch)
    return find_codes({name: tally}).get(name, [])


@pytest.mark.parametrize(
    ("draw", "codes"),
    [
        (lambda random: random.integers(1, 6, ROWS), [9]),
        (lambda random: random.integers(1, 6, ROWS), [97, 98, 99]),
        (lambda random: random.integers(1, 6, ROWS), [-1]),
        (lambda random: random.integers(1, 8, ROWS), [-99, 99]),
        (lambda random: random.integers(18, 90, ROWS), [999]),
        (lambda random: random.integers(1950, 2020, ROWS), [9999]),
        (lambda random: random.normal(0, 5, ROWS), [-999]),
        (lambda random: random.lognormal(10, 1, ROWS), [-9]),
    ],
)
def test_a_code_far_outside_its_column_is_found(draw, codes):
    for seed in range(10):
        assert codes_in([*draw(np.random.default_rng(seed)), *codes * 12]) == codes


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: [*random.integers(18, 85, ROWS), 99, 99, 99],
        lambda random: [*random.integers(18, 26, ROWS), 99],
        lambda random: np.minimum(random.lognormal(10.5, 0.8, ROWS).round(), 99_999),
        lambda random: random.integers(0, 10, ROWS),
        lambda random: np.minimum(random.geometric(0.5, ROWS), 9),
        lambda random: np.minimum(random.zipf(2, ROWS), 99),
        lambda random: random.choice([9, 19, 29, 49, 99], ROWS),
        lambda random: random.choice([1, 3, 5, 7, 9], ROWS),
        lambda random: random.integers(-1, 2, ROWS),
        lambda random: [*random.normal(0, 300, ROWS), -999],
    ],
)
def test_a_value_that_its_column_leads_up_to_is_no_code(draw):
    for seed in range(10):
        assert codes_in(draw(np.random.default_rng(seed))) == []


def test_a_price_may_be_99():
    values = [*np.arange(ROWS) % 20 + 0.5, *[99] * 9]
    assert codes_in(values, "weight") == [99]
    assert codes_in(values, "unit price") == []


def survey():
    return pd.DataFrame({"a": [1, 2, 3, 4, 5, 99] * 5, "b:c": [99, 1, 2, 3, 4, 5] * 5, "age": range(70, 100)})


def gaps(content, **options):
    return [column.missing for column in read(content, **options).ingested.columns]


@pytest.mark.parametrize(
    "save", [as_csv, lambda frame: written(frame.to_parquet), lambda f: f.to_json(orient="records")]
)
def test_codes_are_gaps_in_the_cells_and_the_profile(save):
    ingested, cells = read(save(survey()))
    assert cells["a"] == [1, 2, 3, 4, 5, None] * 5
    assert [(column.maximum, column.mean) for column in ingested.columns] == [(5, 3), (5, 3), (99, 84.5)]
    assert "`keep=a:99`" in ingested.notes[0]


def test_a_code_with_decimals_is_found_in_32_bits():
    frame = pd.DataFrame({"depth": np.float32([*range(20), -99.9, -99.9])})
    ingested, cells = read(written(frame.to_parquet))
    assert cells["depth"] == [*range(20), None, None]
    assert not ingested.columns[0].whole, "A download would cast the stored code to an integer."


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"keep": ["99"]}, [0, 0, 0]),
        ({"keep": ["a:99"]}, [0, 5, 0]),
        ({"keep": ["b:c:99"]}, [5, 0, 0]),
        ({"missing": ["99"]}, [5, 5, 1]),
        ({"missing": ["a:5"]}, [10, 5, 0]),
        ({"missing": ["99"], "keep": ["age:99"]}, [5, 5, 0]),
        ({"keep": ["99"], "missing": ["a:99"]}, [5, 0, 0]),
    ],
)
def test_keep_and_missing_may_name_a_column(options, expected):
    assert gaps(as_csv(survey()), **options) == expected


def test_a_colon_after_no_column_is_part_of_the_cell():
    assert gaps("id,start\n1,00:00\n2,08:30\n3,09:15\n", missing=["00:00"]) == [0, 1]
    assert "No cell holds 'agee:99'" in " ".join(read(as_csv(survey()), missing=["agee:99"]).ingested.notes)
