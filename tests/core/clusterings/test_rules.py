"""Short rules, for clusters whose best rule is known."""

import numpy as np
import pandas as pd

from rowkin.clusterings.rules import short_rule
from rowkin.clusterings.target import Target
from tests.support import read


def rule_for(data, is_inside, **features):
    return short_rule(
        Target.of(read(data, **features).whole, np.array(is_inside, bool), np.arange(len(is_inside))), list(data)
    )


def test_a_pure_level_is_preferred_to_one_that_is_only_common():
    """The level `common` has 12 of the cluster's 22 rows, but 100 of the others."""
    rule = rule_for({"c": ["pure"] * 10 + ["common"] * 112}, [True] * 22 + [False] * 100)
    assert rule.text == "c is pure"


def test_a_bound_on_an_ordinal_lists_the_levels_on_its_side():
    sizes = ["S", "M", "L", "XL"]
    rule = rule_for({"size": sizes}, [False, False, True, True], levels={"size": sizes})
    assert rule.text == "size is (L or XL)"


def test_an_earlier_condition_is_eased_once_a_later_one_does_its_work():
    """Alone, the best bound on x is 5, which gives up the cluster's 5 rows at 4 to keep out the 30 others there."""
    kinds = pd.DataFrame(
        [(6, "a", True, 20), (4, "a", True, 5), (4, "b", False, 30), (6, "b", False, 10), (0, "a", False, 60)],
        columns=["x", "c", "is_inside", "rows"],
    )
    frame = kinds.loc[kinds.index.repeat(kinds["rows"])]
    rule = rule_for(frame[["x", "c"]], frame["is_inside"])
    assert [condition.column for condition in rule.conditions] == ["x", "c"]
    assert (rule.precision, rule.recall) == (1, 1)
