import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pytest

from rowkin.kernels.caches import cached_function, cached_property

PATIENCE = 30


class Value:
    pass


@dataclass(frozen=True)
class Owner:
    """Two of these are equal if they have the same `make`, and must still have values of their own."""

    make: object = Value

    @cached_property
    def value(self):
        return self.make()


@cached_function
def value_of(owner, *_):
    return owner.make()


@cached_function
def other_value_of(owner):
    return owner.make()


either_cache = pytest.mark.parametrize("read", [lambda owner: owner.value, value_of], ids=["property", "function"])


@either_cache
def test_a_value_is_made_once_on_first_use_even_if_it_is_none(read):
    calls = []
    owner = Owner(make=lambda: calls.append("made"))
    assert calls == []
    assert read(owner) is None
    assert read(owner) is None
    assert calls == ["made"]


@either_cache
def test_each_instance_and_each_copy_has_its_own_value(read):
    owner = Owner()
    value = read(owner)
    assert read(Owner()) is not value
    assert read(replace(owner)) is not value
    assert read(owner) is value


def test_each_function_and_each_set_of_arguments_has_its_own_value():
    owner = Owner()
    values = [value_of(owner), value_of(owner, 1), value_of(owner, 2), value_of(owner, 1, 2), other_value_of(owner)]
    assert len(set(values)) == len(values)
    assert value_of(owner, 1) is values[1]


@either_cache
def test_a_value_goes_with_its_owner(read):
    owner = Owner()
    reference = weakref.ref(read(owner))
    assert reference() is not None
    del owner
    gc.collect()
    assert reference() is None


@either_cache
def test_threads_that_race_wait_for_no_lock_and_all_get_one_value(read):
    threads = 4
    all_are_making = threading.Barrier(threads, timeout=PATIENCE)

    def make():
        all_are_making.wait()
        return Value()

    owner = Owner(make)
    with ThreadPoolExecutor(threads) as pool:
        values = set(pool.map(read, [owner] * threads))
    assert values == {read(owner)}
