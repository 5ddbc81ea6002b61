"""The rows that stand for each cluster of vectors, whose own numbers tell a reader nothing."""

from collections.abc import Collection, Sequence
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from rowkin.features.directions import Direction
from rowkin.features.source import Source
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.reference import ReferenceSample

TYPICAL_ROWS = 3
LONGEST_CAPTION = 120
PROBED_ROWS = 50


class Typical(NamedTuple):
    """Of one cluster, the most typical first."""

    rows: list[int]
    """Dataset rows."""
    captions: list[str] | None


def caption_column(source: Source, described: Sequence[str], hidden: Collection[str]) -> str | None:
    """The column to quote: free text, or else an identifier in words. One that is `described` comes first."""
    shown = [column for column in source.columns if column.holds == "text" and column.name not in hidden]
    quotable = [column for column in shown if column.kind in ("text", "identifier")]
    quotable.sort(key=lambda column: (column.name not in described, column.kind != "text"))
    return next((one.name for one in quotable if one.kind == "text" or _is_in_words(source, one.name)), None)


def _is_in_words(source: Source, column: str) -> bool:
    """As titles and names are, and codes are not."""
    batches = source.batches([column], slice(0, PROBED_ROWS))
    cells = [str(cell) for batch in batches for cell in batch[column].drop_null().to_pylist()]
    return 2 * sum(" " in cell or cell.isalpha() for cell in cells) > len(cells)


def typical_rows(
    sample: ReferenceSample, labellings: Sequence[tuple[Ints, int]], source: Source, captions_from: str | None
) -> list[dict[Direction, list[Typical]]]:
    """For each labelling of the sample's rows, with its k: by vector, the rows nearest to each cluster's centre."""
    features = sample.features
    vectors = {one: axes for one, axes in features.encoder.directions.items() if one.kind == "vector"}

    def by_cluster(axes: slice, labels: Ints, k: int) -> list[list[int]]:
        units = features.values[:, axes]
        chosen = [most_central(units, features.weights * (labels == cluster)) for cluster in range(k)]
        return [sample.rows[places].tolist() for places in chosen]

    found = [{one: by_cluster(axes, labels, k) for one, axes in vectors.items()} for labels, k in labellings]
    wanted = {row for own in found for clusters in own.values() for rows in clusters for row in rows}
    captions = _captions(source, captions_from, wanted) if captions_from and wanted else None

    def captioned(rows: list[int]) -> Typical:
        return Typical(rows, [captions[row] for row in rows] if captions else None)

    return [{one: list(map(captioned, clusters)) for one, clusters in own.items()} for own in found]


def most_central(units: Floats, weights: Floats) -> Ints:
    """Of the (rows, axes) unit vectors that have a weight, the places of the few different ones nearest their mean."""
    members = np.flatnonzero((weights > 0) & ~np.isnan(units[:, 0]))
    own = units[members]
    cosines = own @ (weights[members] @ own) / (weights[members].sum() or 1)
    _, firsts = np.unique(-cosines.round(12), return_index=True)
    return members[firsts[:TYPICAL_ROWS]]


def _captions(source: Source, column: str, rows: Collection[int]) -> dict[int, str]:
    wanted = np.array(sorted(rows))
    cells = []
    start = 0
    for batch in source.batches([column]):
        own = wanted[(wanted >= start) & (wanted < start + len(batch))]
        cells += batch[column].take(own - start).to_pylist()
        start += len(batch)
    return {row: clipped(str(cell or ""), LONGEST_CAPTION) for row, cell in zip(wanted.tolist(), cells, strict=True)}


def clipped(text: str, length: int) -> str:
    """On one line, and cut after a word unless that leaves too little, as in a language without spaces."""
    line = " ".join(text.split())
    whole_words = shorten(line, length, placeholder="…")
    return whole_words if len(line) <= length or len(whole_words) > length // 2 else f"{line[: length - 1]}…"
