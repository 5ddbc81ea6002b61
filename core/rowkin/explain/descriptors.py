"""Ranks every category and number by its correlation with being in a cluster."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rowkin.arrays import LABEL, Floats, Mask
from rowkin.features.batch import Features
from rowkin.results import Descriptor
from rowkin.tallies import Centroids, Scatter

FIELDS = tuple(Descriptor.model_fields)
Row = tuple[Any, ...]
"""A descriptor's values in the order of `FIELDS`. A sweep makes thousands, so they stay tuples until one is read."""


class Traits(NamedTuple):
    """Things that might describe a cluster."""

    names: list[tuple[str, str | None, str | None]]
    """Column, value and unit."""
    figures: Floats
    """(clusters, traits, the other `FIELDS`); NaN where one does not apply."""
    interest: Floats
    """(clusters, traits); minus infinity where it is not true of the cluster."""


def traits(
    plain: Centroids, scatter: Callable[[], Scatter], binned: Callable[[], Centroids], limit: int
) -> list[Traits]:
    """An ordinal is described by its levels, which are its bins. What is not needed is not computed."""
    encoder = plain.encoder
    found, measured = [], [j for j, number in enumerate(encoder.numbers) if not number.levels]
    if measured:
        found.append(_numbers(plain, scatter(), measured))
    if len(measured) < len(encoder.numbers):
        found.append(_categories(counts := binned(), ~np.isin(counts.encoder.item_columns, measured), limit))
    elif encoder.categories:
        found.append(_categories(plain, np.ones(encoder.item_count, bool), limit))
    return found


def describe_subset(features: Features, members: Mask, limit: int) -> list[Descriptor]:
    """What sets some rows apart from the others."""
    labels, k = (~members).astype(LABEL), 1 if members.all() else 2
    plain = Centroids.of(features, labels, k)
    found = traits(
        plain, lambda: Scatter.of(features, labels, plain), lambda: Centroids.of(features.binned, labels, k), limit
    )
    return list(map(as_record, ranked(found, limit)[0]))


def as_record(row: Row) -> Descriptor:
    return Descriptor(**dict(zip(FIELDS, row, strict=True)))


def ranked(found: list[Traits], limit: int) -> list[list[Row]]:
    """Each cluster's most telling descriptors."""
    names = [name for part in found for name in part.names]
    interest = np.hstack([part.interest for part in found])
    order = np.argsort(-interest.round(9), axis=1, kind="stable")[:, :limit]
    figures = np.take_along_axis(np.hstack([part.figures for part in found]), order[:, :, None], axis=1)
    cells = np.where(np.isfinite(figures), figures, np.array(None)).tolist()
    kept = (interest > -np.inf).sum(axis=1).tolist()
    return [
        [(*names[trait], *figure) for trait, figure in zip(top[:count], lines, strict=False)]
        for top, lines, count in zip(order.tolist(), cells, kept, strict=True)
    ]


def cluster_name(descriptors: list[Row]) -> str:
    """The two or three descriptors that say most, such as `island = Biscoe, high body_mass_g`."""
    phrases: dict[str, str] = {}
    least = 0.01
    for column, value, unit, strength, *_ in descriptors[:8]:
        if len(phrases) == 3 or (abs(strength) if value is None else strength) < least:
            break
        least = least if phrases else max(0.1, 0.7 * abs(strength))
        side = (("early", "late") if unit else ("low", "high"))[strength > 0]
        phrases.setdefault(column, (f"{side} {column}" if value is None else f"{column} = {value}")[:60])
    return ", ".join(phrases.values()) or "near the average"


def _figures(shape: tuple[int, ...], **given: Any) -> Floats:
    return np.stack([np.broadcast_to(given.get(field, np.nan), shape) for field in FIELDS[3:]], axis=-1)


def _categories(centroids: Centroids, wanted: Any, limit: int) -> Traits:
    """Supports are shares of the whole cluster, gaps included."""
    sizes, counts, support = centroids.sizes[:, None], centroids.item_counts, centroids.supports
    share, overall = sizes / sizes.sum(), counts.sum(axis=0) / sizes.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        phi = np.nan_to_num(
            (support - overall) * np.sqrt(share / (1 - share) / (overall * (1 - overall))), posinf=0, neginf=0
        )
        interest = np.where((support > 0) & wanted, phi + 1e-6 * support, -np.inf)
        items = np.arange(len(overall))
        if len(items) > 4 * limit:
            items = np.unique(np.argpartition(-interest, limit, axis=1)[:, : limit + 1])
        support, overall = support[:, items], overall[items]
        rest = ((overall - share * support) / (1 - share)).clip(0, 1)
        effect = 2 * (np.arcsin(np.sqrt(support.clip(0, 1))) - np.arcsin(np.sqrt(rest)))
        figures = _figures(
            support.shape, strength=phi[:, items], support=support, lift=support / overall, effect=effect
        )
    return Traits([(*centroids.encoder.item(item), None) for item in items.tolist()], figures, interest[:, items])


def _numbers(centroids: Centroids, scatter: Scatter, wanted: list[int]) -> Traits:
    """From the rows that have the number, back in its own units."""
    encoder, gaps = centroids.encoder, centroids.gap_counts[:, wanted]
    present, filled = centroids.sizes[:, None] - gaps, centroids.means[:, wanted]
    has_rows = present > 1e-9 * centroids.sizes[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.where(has_rows, centroids.sums[:, wanted] / present, 0)
        squares = (scatter.column_squares[:, wanted] - gaps * filled**2 - present * (means - filled) ** 2).clip(0)
        rows = present.sum(axis=0)
        overall = (present * means).sum(axis=0) / rows
        total = (squares + present * (means - overall) ** 2).sum(axis=0)
        apart = (means - overall) * rows / (rows - present)
        correlation = np.nan_to_num(apart * np.sqrt(present * (rows - present) / rows / total), posinf=0, neginf=0)
        effect = np.where(correlation**2 < 1 - 1e-12, apart / np.sqrt(total * (1 - correlation**2) / rows), np.nan)
        unit = (encoder.of_numbers("scale") / np.sqrt(encoder.number_weights))[wanted]
        centre = encoder.of_numbers("centre")[wanted]
        digits = 10.0 ** (9 - np.floor(np.log10(encoder.of_numbers("spread")[wanted])))

        def tidy(values: Floats) -> Floats:
            return np.rint(values * digits) / digits + 0.0

        figures = _figures(
            means.shape,
            strength=correlation.clip(-1, 1),
            mean=tidy(centre + means * unit),
            deviation=tidy(np.sqrt(squares / present) * unit),
            overall_mean=tidy(centre + overall * unit),
            effect=effect,
        )
    numbers = [encoder.numbers[j] for j in wanted]
    return Traits(
        [(one.name, None, "days" if one.is_time else None) for one in numbers],
        figures,
        np.where(has_rows, np.abs(correlation), -np.inf),
    )
