"""Descriptors and numbers as people read them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

MOST_DECIMALS = 8
LARGEST_IN_FULL = 1e15
WIDEST_GATHERING = 0.22
"""A deviation of this share of a period leaves the mean arbitrary. Evenly spread values have 0.25."""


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


def clock(hours: float) -> str:
    minutes = round(hours * 60) % (24 * 60)
    return f"{minutes // 60:02}:{minutes % 60:02}"


def place_name(latitude: float, longitude: float) -> str:
    return f"{abs(latitude):.9g}°{'S' if latitude < 0 else 'N'} {abs(longitude):.9g}°{'W' if longitude < 0 else 'E'}"


def describe(descriptor: Mapping[str, Any], titles: Mapping[str, str]) -> str:
    """A descriptor's JSON as a phrase, such as `island is Biscoe in 100% (overall 49%)`."""
    column = titles.get(descriptor["column"], descriptor["column"])
    if "kind" in descriptor:
        return f"{column} {_BY_KIND[descriptor['kind']](descriptor)}"
    if "value" in descriptor:
        return f"{column} is {descriptor['value']} {_shares(descriptor)}"
    mean = descriptor["mean"]
    deviation = descriptor["deviation"]
    overall = descriptor["overall_mean"]
    if descriptor.get("unit") == "days":
        return f"{column} {day(mean)} ± {figure(deviation)} days (overall {day(overall)})"
    spread = deviation or abs(mean - overall)
    return f"{column} {figure(mean, spread)} ± {figure(deviation)} (overall {figure(overall, spread)})"


def _shares(descriptor: Mapping[str, Any]) -> str:
    support = descriptor["support"]
    overall = support / descriptor["lift"] if support else descriptor["overall_mean"]  # Only a flag's can be 0.
    return f"in {support:.0%} (overall {overall:.0%})"


def _ordinal(descriptor: Mapping[str, Any]) -> str:
    side = descriptor["side"]
    beyond = "" if descriptor["is_last_level"] else f" or {side}"
    verdict = f"is {side}:" if descriptor["strength"] else "is"
    return f"{verdict} {descriptor['level']}{beyond} {_shares(descriptor)}"


def _cycle(descriptor: Mapping[str, Any]) -> str:
    deviation = descriptor["deviation"]
    if deviation > WIDEST_GATHERING * descriptor["period"]:
        return "has no usual place in its cycle"
    if descriptor.get("unit") == "hours":
        return f"around {clock(descriptor['mean'])} ± {figure(deviation)} hours"
    return f"around {figure(descriptor['mean'], deviation)} ± {figure(deviation)}"


def _location(descriptor: Mapping[str, Any]) -> str:
    radius = descriptor["radius_km"]
    decimals = min(5, max(0, 3 - math.floor(math.log10(radius)))) if radius else 5
    centre = place_name(round(descriptor["latitude"], decimals), round(descriptor["longitude"], decimals))
    return f"around {centre}, with a radius of {figure(radius)} km"


def _vector(descriptor: Mapping[str, Any]) -> str:
    captions = [caption for caption in descriptor.get("captions", []) if caption]
    if captions:
        return "is like " + "; ".join(f"“{caption}”" for caption in captions)
    rows = descriptor.get("typical_rows")
    if rows:
        return f"is like that of row{'s' if len(rows) > 1 else ''} {', '.join(map(str, rows))}"
    return f"has a mean cosine of {descriptor['similarity']:.2f} with the centre"


_BY_KIND = {"ordinal": _ordinal, "cyclic": _cycle, "location": _location, "vector": _vector}
