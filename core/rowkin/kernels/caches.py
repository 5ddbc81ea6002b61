"""Values that are derived from an immutable object, made on first use and kept for as long as the object lives.

Neither cache takes a lock. Threads that race may both make a value, and then all of them use the one stored first.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """The standard one gives each racing thread its own value, and then nothing kept on that value is shared."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def cached_function[Function: Callable[..., Any]](function: Function) -> Function:
    """A `cached_property` of the first argument, for a function that its class knows nothing of.

    Any other arguments are positional and hashable, and each combination of them has a value of its own.
    """

    @functools.wraps(function)
    def cached(owner: Any, *arguments: Any) -> Any:
        values = vars(owner).setdefault("_cached_functions", {})
        key = (cached, *arguments)
        if key not in values:
            values.setdefault(key, function(owner, *arguments))
        return values[key]

    return cast(Function, cached)
