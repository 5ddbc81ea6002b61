"""Tables that look a little like surveys or baskets, and surveys that have been through another program."""

import io

import numpy as np
import pandas as pd
import pytest

from rowkin.errors import InvalidInput
from rowkin.features.choice import feature_kinds
from rowkin.features.source import Source
from rowkin.specs.features import FeatureSpec
from tests.store.reading.files import kinds, read


def saved(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("outcomes", [["Paid", "Unpaid", "Declined"], ["Delivered", "Not delivered", "Refused"]])
def test_an_outcome_is_no_refusal_to_answer(outcomes):
    assert read(saved(x=[0.5] * 30, status=outcomes * 10)).cells["status"] == outcomes * 10


def test_an_outcome_stays_a_step_of_a_declared_order():
    levels = ["Declined", "Pending", "Approved"]
    content = pd.DataFrame({"status": pd.Categorical(levels * 10, levels, ordered=True)}).to_parquet()
    assert read(content).ingested.columns[0].levels == levels


@pytest.mark.parametrize(
    ("name", "usual", "far", "is_gap"),
    [
        ("age", range(18, 30), 99, False),
        ("age", range(18, 30), 999, True),
        ("age group", range(1, 6), 99, True),
        ("mileage", range(18, 30), 99, True),
        ("children", range(4), 9, False),
        ("q1", range(1, 6), 9, True),
        ("minTemp", range(2, 12), -1, False),
        ("minTemp", range(2, 12), -999, True),
        ("cpu_pct", range(1, 20), 99, False),
    ],
)
def test_a_name_can_vouch_for_a_number_that_looks_like_a_code(name, usual, far, is_gap):
    cells = [*usual] * 20 + [far] * 4
    found = read(saved(**{"x": np.arange(len(cells)) / 7, name: cells})).cells[name]
    assert found[-1] == (None if is_gap else far)


def test_one_column_with_decimal_commas_is_no_list_of_codes():
    sizes = np.random.default_rng(0).integers(72, 92, 80) / 2
    assert read("size\n" + "".join(f"{size:g}\n".replace(".", ",") for size in sizes)).cells["size"] == sizes.tolist()


def test_a_survey_that_pandas_saved_with_its_index_keeps_its_questions():
    export = "Q1,Q2\nHow pleased are you?,Would you return?\n" + "4,3\n1,2\n5,5\n" * 5
    ingested = read(pd.read_csv(io.StringIO(export)).to_csv()).ingested
    index, first, _ = ingested.columns
    assert (ingested.rows, index.kind, first.kind, first.label) == (15, "identifier", "numeric", "How pleased are you?")


@pytest.mark.parametrize("notes", ["Study,,\nPrepared by,Sales,\n", "Study,,Draft\n,,\n"])
def test_notes_above_a_table_of_words_are_not_its_header(notes):
    ingested = read(notes + "sex,city,plan\n" + "F,Rome,A\nM,Oslo,B\nM,Rome,B\n" * 5).ingested
    assert ([column.name for column in ingested.columns], ingested.rows) == (["sex", "city", "plan"], 15)


def test_an_unknown_unit_is_refused_with_advice_that_reads_it():
    content = "site,turbidity\n,NTU\n" + "".join(f"{'ab'[n % 2]},{n}.5\n" for n in range(40))
    with pytest.raises(InvalidInput, match="header_rows"):
        read(content)
    assert kinds(content, header_rows=2) == ["categorical", "numeric"]


@pytest.mark.parametrize(("id_name", "features"), [("ResponseId", ["Q1"]), ("ProjectId", ["Status", "Progress", "Q1"])])
def test_how_a_survey_was_taken_is_no_feature(id_name, features):
    days = {"StartDate": ["2024-01-01", "2024-01-02"] * 5, "EndDate": ["2024-01-03", "2024-01-04"] * 5}
    others = {"Status": [0, 1] * 5, "Progress": [100, 40] * 5, "Q1": [1, 2, 3, 4, 5] * 2}
    ingested = read(saved(**{id_name: [f"R_{n}" for n in range(10)]}, **days, **others)).ingested
    source = Source(ingested.columns, ingested.rows, batches=None)
    assert list(feature_kinds(FeatureSpec(), source, {})) == features
    assert "Progress" in feature_kinds(FeatureSpec(kinds={"Progress": "numeric"}), source, {})


def test_addresses_do_not_make_a_point_a_thousands_separator():
    addresses = ["114.162.119.146", "240.192.167.244", "114.162.119.46"] * 10
    assert read(saved(address=addresses, ratio=[1.234, 2.345, 3.456] * 10)).cells["ratio"][0] == 1.234
