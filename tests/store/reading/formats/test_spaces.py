"""Text whose cells are parted by spaces, or by runs of spaces and tabs."""

import numpy as np
import pytest

from rowkin.errors import InvalidInput
from tests.store.reading.files import read


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_a_header_one_cell_short_has_row_names_below_it(separator):
    rows = [['"mass"', '"site"'], ['"7"', "1.5", '"up, north"'], ['"3"', "NA", '"down"'], ['"9"', "2", '"down"']]
    ingested, cells = read("".join(separator.join(row) + "\n" for row in rows))
    assert cells["mass"] == [1.5, None, 2]
    assert cells["site"] == ["up, north", "down", "down"]
    assert [column.kind for column in ingested.columns] == ["identifier", "numeric", "categorical"]


def test_a_quote_after_a_backslash_is_part_of_its_cell():
    assert read('"size" "n"\n"5\\" nail" 1\n"pin" 2\n').cells == {"size": ['5" nail', "pin"], "n": [1, 2]}


@pytest.mark.parametrize("runs", [[" "], [" ", "   "], ["\t", "\t\t"], [" ", "\t", " \t", "  "]])
@pytest.mark.parametrize("seed", range(4))
def test_any_runs_give_the_same_table(runs, seed):
    random = np.random.default_rng(seed)
    table = {
        "code": random.choice(["K1", "K2"], 20).tolist(),
        "mass": random.normal(size=20).round(2).tolist(),
        "count": random.integers(0, 50, 20).tolist(),
    }
    rows = [list(table), *zip(*table.values(), strict=True)]
    text = "".join(f"{a}{random.choice(runs)}{b}{random.choice(runs)}{c}\n" for a, b, c in rows)
    assert read(text).cells == table


def test_two_tabs_enclose_a_gap_where_the_rows_are_even():
    assert read("a\tb\tc\n1\t\t3\n4\t5\t6\n").cells == {"a": [1, 4], "b": [None, 5], "c": [3, 6]}


@pytest.mark.parametrize("phrase", ["Ann Lee{0}", "{0} High Street", "{0} to 99", "Room {0} on floor 3", "{0} - 99"])
def test_phrases_stay_one_column(phrase):
    phrases = [phrase.format(i) for i in range(10, 30)]
    assert read("\n".join(["text", *phrases])).cells == {"text": phrases}


def test_the_notes_say_how_to_get_the_other_reading():
    words = "pet colour\ncat red\ndog blue\n"
    assert "`delimiter=space`" in read(words).ingested.notes[0]
    assert read(words, delimiter="space").cells == {"pet": ["cat", "dog"], "colour": ["red", "blue"]}
    scores = "pet score\ncat 1\ndog 2\n"
    assert "`delimiter=tab`" in read(scores).ingested.notes[0]
    assert read(scores, delimiter="tab").cells == {"pet score": ["cat 1", "dog 2"]}


def test_a_short_line_is_refused_by_its_number():
    with pytest.raises(InvalidInput, match="On line 4 there are 2 cells"):
        read("a  b c\n1 2  3\n\n4   5\n6 7 8\n", delimiter="space")
