"""Descriptors and numbers as people read them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

MOST_DECIMALS = 8
LARGEST_IN_FULL = 1e15


def figure(value: float, spread: float | None = None) -> str:
    """Three significant digits, or as many as it takes to show two of `spread`."""
    sizes = []
    if value:
        sizes.append(abs(value))
    if spread:
        sizes.append(10 * spread)
    if not sizes:
        return "0"
    decimals = 2 - math.floor(math.log10(min(sizes)))
    if decimals > MOST_DECIMALS or abs(value) >= LARGEST_IN_FULL:
        return f"{value:.4g}"
    if decimals <= 0:
        return f"{value:,.0f}"
    return f"{value:,.{decimals}f}".rstrip("0").removesuffix(".")


def day(days: float) -> str:
    """The ISO date of a time, which features hold as days since 1970."""
    return str(np.datetime64(math.floor(days + 1e-11), "D"))  # The addition undoes a rounding error.


def describe(descriptor: Mapping[str, Any], short_columns: Mapping[str, str]) -> str:
    """A descriptor's JSON as a phrase, such as `island is Biscoe in 100% (overall 49%)`."""
    column = short_columns.get(descriptor["column"], descriptor["column"])
    if descriptor.get("value") is not None:
        overall = descriptor["support"] / descriptor["lift"]
        return f"{column} is {descriptor['value']} in {descriptor['support']:.0%} (overall {overall:.0%})"
    mean = descriptor["mean"]
    deviation = descriptor["deviation"]
    overall = descriptor["overall_mean"]
    if descriptor.get("unit") == "days":
        return f"{column} {day(mean)} ± {figure(deviation)} days (overall {day(overall)})"
    spread = deviation or abs(mean - overall)
    return f"{column} {figure(mean, spread)} ± {figure(deviation)} (overall {figure(overall, spread)})"
