"""The order of the features, which is decided by what the columns hold.

Hashes, random draws, ties and rounding all follow the order of the features. So that a result does not depend on the
order of the table's columns, they are sorted by traits that stay the same in any order of the rows, in any units and
under any names. Names decide only between columns that can be swapped without a change to the table's shape.
"""

from typing import Any

import numpy as np

from rowkin.features.batch import Features
from rowkin.features.encoder import Encoder, Feature, Number
from rowkin.features.hashing import STEPS_PER_RANGE, column_hashes
from rowkin.features.passes import Passes
from rowkin.kernels.arrays import Ints

MOST_REFINEMENTS = 3
"""Each costs a pass. One nearly always tells apart all the columns that can be."""


def in_canonical_order(encoder: Encoder, level_shares: dict[str, list[float]], passes: Passes) -> Encoder:
    """The encoder with its numbers and its categories sorted. `level_shares` has the shares of each category's levels.

    It costs no pass unless two columns have the same distribution.
    """
    traits = [_number_traits(number) for number in encoder.numbers]
    for axes in encoder.directions.values():  # A direction's own axes keep their order.
        traits[axes] = [("axis", *trait, place) for place, trait in enumerate(traits[axes])]
    for category in encoder.categories:
        kind = "basket" if category.basket else "categorical"
        traits.append((kind, category.weight, _steps(level_shares[category.name])))
    colours = _refined(_ranks(traits), encoder, passes)
    colour_of = dict(zip(encoder.names, colours.tolist(), strict=True))

    def key(feature: Feature) -> tuple[Any, ...]:
        return colour_of[feature.name], feature.levels, feature.name.casefold(), feature.name

    baskets = encoder.categories[len(encoder.coded) :]
    categories = sorted(encoder.coded, key=key) + sorted(baskets, key=key)
    numbers = sorted(encoder.plain_numbers, key=key)
    for axes in sorted(encoder.directions.values(), key=lambda axes: key(encoder.numbers[axes.start])):
        numbers += encoder.numbers[axes]
    return encoder.replacing(numbers=numbers, categories=categories)


def _number_traits(number: Number) -> tuple[Any, ...]:
    """An ordinal has those of its ranks, so that answers in words sort as the same answers in numbers do."""
    length = number.high - number.low or 1.0
    shape = [(number.mean - number.low) / length, number.deviation / length]
    return "numeric", number.weight, _steps(shape)


def _steps(shares: list[float]) -> tuple[int, ...]:
    """Coarse enough for the rounding of sums not to show."""
    return tuple(np.rint(np.multiply(shares, STEPS_PER_RANGE)).astype(int).tolist())


def _ranks(traits: list[Any]) -> Ints:
    """(features,): the position of each one's traits among the distinct ones, sorted."""
    rank_of = {trait: rank for rank, trait in enumerate(sorted(set(traits)))}
    return np.array([rank_of[trait] for trait in traits], np.int64)


def _refined(colours: Ints, encoder: Encoder, passes: Passes) -> Ints:
    """Weisfeiler and Leman's colour refinement: columns of one colour are told apart by the rows of their values."""
    for _ in range(MOST_REFINEMENTS):
        if colours.max() == len(colours) - 1:
            break
        hashes = _hashes_of_all_rows(colours, encoder, passes)
        finer = _ranks(list(zip(colours.tolist(), hashes.tolist(), strict=True)))
        if finer.max() == colours.max():
            break
        colours = finer
    return colours


def _hashes_of_all_rows(colours: Ints, encoder: Encoder, passes: Passes) -> Ints:
    return passes.total(lambda batch, _: column_hashes(Features.encode(encoder, batch), colours))
