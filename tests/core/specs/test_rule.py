"""The parser of PretopoMD's logical rules."""

import contextlib
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowkin.errors import InvalidInput
from rowkin.specs.rule import parse_rule


@given(
    st.recursive(
        st.sampled_from("abcd"),
        lambda inner: st.builds("({} {} {} {} {})".format, inner, *[st.sampled_from(["and", "or"]), inner] * 2),
        max_leaves=12,
    )
)
def test_the_normal_form_has_the_rules_truth_table(rule):
    clauses = parse_rule(rule, ["a", "b", "c", "d"])
    for truths in product([False, True], repeat=4):
        named = dict(zip("abcd", truths, strict=True))
        assert any(all(named[name] for name in clause) for clause in clauses) == eval(rule, named)


@given(st.lists(st.sampled_from(["a", "b", "AND", "OR", "(", ")", "NOT", "é", "\0", ";", "zz"])).map(" ".join))
def test_any_text_parses_or_is_refused(rule):
    with contextlib.suppress(InvalidInput):
        assert parse_rule(rule, ["a", "b"])


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("size AND (shap OR size)", "character 11.*▶shap.*Did you mean 'shape'"),
        ("size AND (shape", "character 16.*closing bracket"),
        ("size shape", "character 6.*Expected AND or OR"),
        ("NOT size", "cannot negate"),
        ("(" * 99 + "size", "nest"),
        ("size OR " * 200, "limit"),
    ],
)
def test_a_mistake_is_pointed_at(rule, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse_rule(rule, ["size", "shape"])
