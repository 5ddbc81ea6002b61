"""Measures JSON without parsing it."""

import numpy as np

_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def outside_strings(content: bytes) -> bytes:
    unescaped = content.replace(rb"\\", b"").replace(rb"\"", b"")
    return b"".join(unescaped.split(b'"')[::2])


def depth_of(content: bytes) -> int:
    """The most lists and objects that are open at once."""
    brackets = np.frombuffer(outside_strings(content).translate(None, _ALL_BUT_BRACKETS), np.uint8)
    steps = np.where(np.isin(brackets, list(b"[{")), 1, -1)
    return int(steps.cumsum().max(initial=0))
