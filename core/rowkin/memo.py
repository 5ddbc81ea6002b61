"""Work that several callers need, done once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Made = TypeVar("Made")


class Memo(dict[Hashable, Any]):
    def __call__(self, key: Hashable, make: Callable[[], Made]) -> Made:
        """Threads may race to make the same thing, which costs time and nothing else."""
        if (made := self.get(key)) is None:
            made = self[key] = make()
        return made
