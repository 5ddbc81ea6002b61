"""Shortens long column names and values for names and figures, keeping the words in which they differ."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rowkin.features.columns import Column

LONGEST_COLUMN = 40
LONGEST_VALUE = 60
CUT = "…"
_WORD = re.compile(r"[^\W_]{1,20}[\W_]{0,3}|[\W_]{1,20}")
"""A word with what follows it. Text without spaces falls into pieces."""


class Shortener:
    """For one table, given the levels of each of its columns."""

    def __init__(self, levels: Mapping[str, Collection[str]], titles: Mapping[str, str]) -> None:
        self._levels = levels
        self._columns = short_titles({name: titles.get(name, name) for name in levels})
        self._values: dict[str, dict[str, str]] = {}

    def column(self, name: str) -> str:
        return self._columns.get(name, name)

    def value(self, column: str, level: str) -> str:
        if len(level) <= LONGEST_VALUE:
            return level
        if column not in self._values:
            self._values[column] = shortened(self._levels[column], LONGEST_VALUE)
        return self._values[column][level]


def titles_of(columns: Sequence[Column]) -> dict[str, str]:
    """By name, what to call each column: its label, unless it has none or another column has that too."""
    uses = Counter(text for column in columns for text in {column.name, column.label})
    return {one.name: one.label if one.label and uses[one.label] == 1 else one.name for one in columns}


def short_titles(titles: Mapping[str, str]) -> dict[str, str]:
    """The same titles by name, with the long ones shortened."""
    short = shortened(titles.values(), LONGEST_COLUMN)
    return {name: short.get(title, title) for name, title in titles.items()}


def shortened(texts: Collection[str], length: int) -> dict[str, str]:
    """A form of about that `length` for each of the texts that is longer. Different texts stay different."""
    words = {text: tuple(_WORD.findall(text)) for text in texts if len(text) > length // 2}
    starts = _sharing(list(words.values()))
    ends = _sharing([own[::-1] for own in words.values()])
    short = {
        text: _trimmed(own, start, end, length)
        for (text, own), start, end in zip(words.items(), starts, ends, strict=True)
        if len(text) > length
    }
    uses = Counter(short.get(text, text) for text in texts)
    return {text: form if uses[form] == 1 else text for text, form in short.items()}


def _sharing(texts: Sequence[tuple[str, ...]]) -> list[list[int]]:
    """For each word of each text, how many of the texts are the same up to and including it."""
    nodes: dict[tuple[int, str], int] = {}
    paths = []
    for words in texts:
        path = [-1]
        for word in words:
            path.append(nodes.setdefault((path[-1], word), len(nodes)))
        paths.append(path[1:])
    counts = Counter(node for path in paths for node in path)
    return [[counts[node] for node in path] for path in paths]


def _trimmed(words: Sequence[str], starts: list[int], ends: list[int], length: int) -> str:
    """The start and the end that the most texts share go first, and the middle last."""
    first = 0
    last = len(words)
    for sharers in sorted({*starts, *ends} - {1}, reverse=True):
        start = sum(count >= sharers for count in starts)
        end = len(words) - sum(count >= sharers for count in ends)
        if start >= end:
            break
        first = start
        last = end
        if len("".join(words[first:last])) <= length:
            break
    core = _without_middle(words[first:last], length)
    return f"{CUT if first else ''}{core}{CUT if last < len(words) else ''}"


def _without_middle(words: Sequence[str], length: int) -> str:
    if len("".join(words)) <= length:
        return "".join(words).rstrip(" _")
    head: list[str] = []
    tail: list[str] = []
    rest = list(words)
    # The end of a question says more than its start does, so it gets two thirds.
    while len("".join([*tail, rest[-1]])) <= length * 2 // 3:
        tail.insert(0, rest.pop())
    while len("".join([*head, rest[0], *tail])) <= length:
        head.append(rest.pop(0))
    return f"{''.join(head).rstrip(' _')}{CUT}{''.join(tail)}"
