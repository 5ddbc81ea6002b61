"""A vector's axes mean nothing alone, so its clusters are named by other columns, or after their most typical row."""

from collections import Counter

from rowkin.clusterings.typical import Typical, clipped

LONGEST_QUOTE = 60


def completed(phrases: list[str], additions: list[str]) -> list[str]:
    """Each cluster's phrase, with its addition if the phrase is empty or is another cluster's too."""
    uses = Counter(phrases)
    return [
        phrase if phrase and uses[phrase] == 1 else ", ".join(filter(None, [phrase, addition]))
        for phrase, addition in zip(phrases, additions, strict=True)
    ]


def likenesses(typical: list[Typical]) -> list[str]:
    """For each cluster, such as `like “Where is my parcel?”`."""
    return [_likeness(rows, captions or []) for rows, captions in typical]


def _likeness(rows: list[int], captions: list[str]) -> str:
    caption = next(filter(None, captions), None)
    if caption:
        return f"like “{clipped(caption, LONGEST_QUOTE)}”"
    return f"like row {rows[0]}" if rows else "cluster"
