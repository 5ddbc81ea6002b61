from collections import Counter

import numpy as np
import pandas as pd
import pytest

from rowkin_store.reading.columns.scales import find_scales
from tests.store.reading.files import as_csv, kinds, read, written

AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
SCALES = [
    "|".join(AGREEMENT),
    "Disagree strongly|Disagree a little|Neutral; no opinion|Agree a little|Agree strongly",
    "strongly_disagree|disagree|somewhat_disagree|neutral|somewhat_agree|agree|strongly_agree",
    "Do not agree|Somewhat agree|Agree|Strongly agree",
    "Very Inaccurate|Moderately Inaccurate|Slightly Inaccurate|Slightly Accurate|Moderately Accurate|Very Accurate",
    "Very unsatisfied|Unsatisfied|OK|Satisfied|Very satisfied",
    "Not important at all|Of little importance|Of average importance|Very important|Essential",
    "Not at all likely|Slightly likely|Moderately likely|Very likely|Extremely likely",
    "Not sure|Somewhat sure|Very sure",
    "NEVER|RARELY|SOMETIMES|OFTEN|ALWAYS",
    "Never true|Rarely true|Sometimes true|Often true",
    "Not at all|Several days|More than half the days|Nearly every day",
    "Never|Less than once a month|Monthly|2-3 times a month|Once a week|Every day",
    "Very poor|Poor|Fair|Good|Very good|Excellent",
    "Very low|Low|Medium|High",
    "Much worse|Worse|Stayed the same|Better|Much better",
    "Not at all|A little|Moderately|Quite a bit|Extremely",
    "Not at all|To a small extent|To some extent|To a great extent",
    "1 - Strongly agree|2 - Agree|3 - Disagree|4 - Strongly disagree",
    "1 = cold|2|3|4|5 = hot",
    "Poor|2|3|4|Excellent",
    "1 star|2 stars|3 stars",
]


def levels_of(*columns):
    scales = find_scales({str(j): Counter(answers) for j, answers in enumerate(columns)})
    return [scales[str(j)].levels if str(j) in scales else None for j in range(len(columns))]


@pytest.mark.parametrize("scale", SCALES)
def test_answers_are_ordered_whatever_their_shares(scale):
    levels = scale.split("|")
    random = np.random.default_rng(0)
    for _ in range(5):
        answers = np.repeat([*levels, "Don't know"], random.integers(1, 9, len(levels) + 1))
        assert levels_of(random.permutation(answers).tolist()) == [levels]


@pytest.mark.parametrize(
    "values",
    [
        "Yes|No|Maybe",
        "Employed|Unemployed|Not employed",
        "Good|Bad|Unknown",
        "Positive|Negative|Neutral|Mixed",
        "1 - North|2 - South|3 - East",
        "Group 1|Group 2|Group 3",
        "Left|Right|Neither",
        "Middle school|High school",
        "2|3|4|5more",
        "Low|Medium|High|Other",
    ],
)
def test_other_categories_get_no_order(values):
    assert levels_of(values.split("|")) == [None]


def test_a_step_that_nobody_chose_keeps_its_place():
    without_middle = AGREEMENT[:2] + AGREEMENT[3:]
    assert levels_of(AGREEMENT, without_middle, without_middle, AGREEMENT[:2], AGREEMENT[3:4]) == [AGREEMENT] * 5
    assert levels_of(AGREEMENT[:3]) == [AGREEMENT]
    assert levels_of(["Never", "Sometimes", "Always"]) == [["Never", "Rarely", "Sometimes", "Often", "Always"]]
    assert levels_of(["1 - Poor", "2", "5 - Excellent"]) == [["1 - Poor", "2", "3", "4", "5 - Excellent"]]


def survey():
    return pd.DataFrame({"q": [*AGREEMENT, "Don’t know", "Prefer not to say", "Not applicable"] * 4, "n": 1})


def test_non_answers_are_gaps():
    ingested, cells = read(as_csv(survey()))
    assert cells["q"] == [*AGREEMENT, None, None, None] * 4
    assert (ingested.columns[0].kind, ingested.columns[0].missing) == ("ordinal", 12)
    assert read("q,n\n1,1\n2,1\nDon't know,1\n5,1\n").cells["q"] == [1, 2, None, 5]


@pytest.mark.parametrize("options", [{"text": ["q"]}, {"keep": ["Not applicable"]}])
def test_an_option_keeps_the_answers_as_categories(options):
    assert kinds(as_csv(survey()), **options)[0] == "categorical"
    assert read(as_csv(survey()), **options).cells["q"] == survey()["q"].tolist()


def test_a_declared_order_stands_without_its_non_answers():
    order = ["High", "Low", "Medium", "Don't know"]
    frame = pd.DataFrame({"q": pd.Categorical(order * 2, order, ordered=True)})
    ingested, cells = read(written(frame.to_parquet))
    assert ingested.columns[0].levels == order[:3]
    assert cells["q"] == [*order[:3], None] * 2
