"""Values that are derived from an immutable object, made on first use and kept for as long as the object lives.

Neither cache takes a lock. Threads that race may both make a value, and then all of them use the one stored first.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """Python 3.11's own holds one lock for all instances, so threads on different batches would take turns."""

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))


def cached_function(function: Function) -> Function:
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
