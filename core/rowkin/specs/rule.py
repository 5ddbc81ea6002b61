"""PretopoMD's rules: network names joined by AND, OR and brackets. They are parsed, never evaluated."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from rowkin.errors import InvalidInput, unknown

MAX_LENGTH = 1000
MAX_DEPTH = 20
MAX_CLAUSES = 256
MAX_UNSIMPLIFIED_CLAUSES = 4 * MAX_CLAUSES
"""Simplifying compares every pair of clauses, so an AND that would make more is refused before that."""
QUOTED_CHARACTERS = 25
"""An error shows this much of the rule on each side of the mistake."""

_TOKEN = re.compile(r"\w+|\S")

Clauses = list[frozenset[str]]
"""A rule in disjunctive normal form: it is true when every network of some clause holds."""


def parse_rule(text: str, names: Collection[str]) -> Clauses:
    """The clauses of a rule over the networks in `names`. A mistake raises `InvalidInput`, which shows where it is."""
    if len(text) > MAX_LENGTH:
        raise InvalidInput(f"The rule has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    parser = _Parser(text, names, _tokens(text))
    clauses = parser.disjunction(depth=0)
    if parser.next_token == ")":
        raise parser.mistake("This bracket was never opened")
    if parser.next_token:
        raise parser.mistake("Expected AND or OR")
    return clauses


class _Token(NamedTuple):
    text: str
    start: int


def _tokens(text: str) -> list[_Token]:
    """Words and single signs, and then an empty token for the end."""
    tokens = [_Token(match.group(), match.start()) for match in _TOKEN.finditer(text)]
    return [*tokens, _Token("", len(text))]


@dataclass
class _Parser:
    """Recursive descent, with a method for each line of this grammar. `depth` counts the open brackets.

    disjunction = conjunction {OR conjunction}
    conjunction = atom {AND atom}
    atom = name | "(" disjunction ")"
    """

    text: str
    names: Collection[str]
    tokens: list[_Token]
    position: int = 0

    @property
    def next_token(self) -> str:
        return self.tokens[self.position].text

    def accept(self, word: str) -> bool:
        """Move past the next token if it is `word`, in any case."""
        if self.next_token.upper() != word:
            return False
        self.position += 1
        return True

    def disjunction(self, depth: int) -> Clauses:
        clauses = self.conjunction(depth)
        while self.accept("OR"):
            clauses = self.simplified(clauses + self.conjunction(depth))
        return clauses

    def conjunction(self, depth: int) -> Clauses:
        clauses = self.atom(depth)
        while self.accept("AND"):
            others = self.atom(depth)
            if len(clauses) * len(others) > MAX_UNSIMPLIFIED_CLAUSES:
                raise self.too_many_clauses()
            clauses = self.simplified([left | right for left in clauses for right in others])
        return clauses

    def atom(self, depth: int) -> Clauses:
        if depth > MAX_DEPTH:
            raise self.mistake(f"Brackets may nest {MAX_DEPTH} deep.")
        if self.accept("("):
            clauses = self.disjunction(depth + 1)
            if not self.accept(")"):
                raise self.mistake("Expected a closing bracket.")
            return clauses
        name = self.next_token
        if name in self.names:
            self.position += 1
            return [frozenset([name])]
        if name.upper() == "NOT":
            raise self.mistake("A rule cannot negate, because a larger set must never attract fewer rows.")
        if re.fullmatch(r"\w+", name) and name.upper() not in ("AND", "OR"):
            raise self.mistake(str(unknown("network", name, self.names)))
        raise self.mistake("Expected a network's name.")

    def simplified(self, clauses: Clauses) -> Clauses:
        """Without repeats, or any clause that contains another: a OR (a AND b) is just a."""
        kept = [clause for clause in dict.fromkeys(clauses) if not any(other < clause for other in clauses)]
        if len(kept) > MAX_CLAUSES:
            raise self.too_many_clauses()
        return kept

    def too_many_clauses(self) -> InvalidInput:
        return self.mistake(f"The rule expands to more than {MAX_CLAUSES} clauses. Simplify it.")

    def mistake(self, message: str) -> InvalidInput:
        """An error that points at the next token."""
        start = self.tokens[self.position].start
        before = self.text[max(0, start - QUOTED_CHARACTERS) : start]
        after = self.text[start : start + QUOTED_CHARACTERS]
        return InvalidInput(f"At character {start + 1} of the rule, `{before}▶{after}`: {message}")
