"""The report's figures, as data URLs. Colour is never the only cue: clusters also have numbers and marker shapes."""

import base64
import io
import math
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rowkin.clusterings.shortening import shortened
from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Candidate, Choice, Cluster, Dendrogram, Descriptor, NestedSet, QuasiHierarchy
from rowkin.specs.indices import INDICES

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#6B5B00", "#222222")
MARKERS = "os^DvPX<>"
GREY = "#8a8f98"

# In inches.
FULL_WIDTH = 9.6
HALF_WIDTH_SIZE = (4.7, 4.2)
CHARACTER_WIDTH = 0.072

CURVE_PANELS_ACROSS = 3
HEAT_MAP_ROWS = 18
HEAT_MAP_RANKS = 12
"""How far down each cluster's descriptors the heat map looks."""
LONGEST_LABEL_COLUMN = 26
LONGEST_LABEL_VALUE = 40
LONGEST_LABEL = 78
TREE_LEAVES = 40
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
}
_drawing = threading.Lock()
"""matplotlib's style and the warning filters are global, so one figure is drawn at a time."""


def colour(cluster: int) -> str:
    """The cluster's colour throughout the report. Outliers are grey."""
    return GREY if cluster < 0 else COLOURS[cluster % len(COLOURS)]


def _as_data_url[**Arguments](draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    """Make a function that draws a figure return it as an SVG data URL, in the report's style."""

    @wraps(draw)
    def draw_and_encode(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        svg = io.BytesIO()
        # The browser sets the text, so glyphs that matplotlib's own font lacks do no harm.
        with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = draw(*arguments, **options)
            figure.savefig(svg, format="svg", dpi=150, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return draw_and_encode


def _short(text: str, length: int = 34) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable if len(printable) <= length else f"{printable[: length - 1]}…"


@_as_data_url
def curves(candidates: Sequence[Candidate], choices: Sequence[Choice], indices: Sequence[str], k: int | None) -> Figure:
    """A panel for each index, with its value over k for each variant. Rings mark `choices`, and a line marks `k`."""
    variants = list(dict.fromkeys("given" if one.algorithm == "given" else one.variant for one in candidates))
    rows = math.ceil(len(indices) / CURVE_PANELS_ACROSS)
    height = 2.1 * rows + 0.7
    figure = Figure((FULL_WIDTH, height))
    figure.subplots_adjust(left=0.07, bottom=0.45 / height, right=0.99, top=1 - 0.7 / height, wspace=0.25, hspace=0.5)
    for panel, index in enumerate(indices, start=1):
        title = f"{index} ({INDICES[index].direction} is better)"
        axes = figure.add_subplot(rows, CURVE_PANELS_ACROSS, panel, title=title)
        chosen_ids = {choice.clustering_id for choice in choices if choice.index == index}
        # Variants beyond the last colour are left out.
        for variant, tint, marker in zip(variants, COLOURS, MARKERS, strict=False):
            curve = _curve(candidates, variant, index)
            points = np.array([(one.k, one.scores[index].value) for one in curve], float).reshape(-1, 2)
            label = _short(variant) if panel == 1 else None
            axes.plot(*points.T, color=tint, marker=marker, markersize=3, linewidth=1.2, label=label)
            chosen = points[[one.clustering_id in chosen_ids for one in curve]]
            axes.plot(*chosen.T, "o", markersize=10, markerfacecolor="none", color=tint)
        if k:
            axes.axvline(k, color=GREY, linestyle=":", zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    figure.legend(loc="upper left", ncols=4, frameon=False)
    return figure


def _curve(candidates: Sequence[Candidate], variant: str, index: str) -> list[Candidate]:
    """The variant's candidates that have a value of the index, by k."""
    own = [one for one in candidates if variant in (one.variant, one.algorithm)]
    scored = [one for one in own if one.scores[index].value is not None]
    return sorted(scored, key=lambda one: one.k)


class _Trait(NamedTuple):
    """What a descriptor is about: a numeric column, or one value of another."""

    column: str
    value: str | None


def _labels(traits: Sequence[_Trait]) -> list[str]:
    """Short enough for the margin, with the words that tell them apart."""
    columns = shortened({trait.column for trait in traits}, LONGEST_LABEL_COLUMN)
    values = shortened({trait.value for trait in traits if trait.value}, LONGEST_LABEL_VALUE)
    labels = []
    for column, value in traits:
        label = columns.get(column, column)
        if value is not None:
            label += f" = {values.get(value, value)}"
        labels.append(_short(label, LONGEST_LABEL))
    return labels


def signed_descriptors(cluster: Cluster) -> list[Descriptor]:
    """Those that are higher or lower than elsewhere, as a place, a cycle and a vector are not."""
    return [one for one in cluster.descriptors if one.kind in (None, "ordinal")]


@_as_data_url
def heat_map(clusters: Sequence[Cluster], titles: Mapping[str, str]) -> Figure:
    """The strength in every cluster of the descriptors that any of them ranks first."""
    strengths = [
        {_Trait(titles.get(one.column, one.column), one.value): one.strength for one in signed_descriptors(cluster)}
        for cluster in clusters
    ]
    traits = _leading_traits([list(own) for own in strengths])
    cells = np.array([[own.get(trait, np.nan) for own in strengths] for trait in traits])
    # Grouping the rows by the cluster in which each is strongest draws a diagonal.
    order = np.argsort(np.nanargmax(cells, axis=1), kind="stable")
    cells = cells[order]

    height = 0.3 * len(traits) + 0.7
    figure = Figure((FULL_WIDTH, height))
    labels = _labels([traits[row] for row in order])
    margin = np.clip(CHARACTER_WIDTH * max(map(len, labels)) / FULL_WIDTH, 0.3, 0.6)
    axes = figure.add_axes((margin, 0.02, min(0.98 - margin, 0.12 * len(clusters)), 1 - 0.6 / height))
    axes.pcolormesh(cells, cmap="PuOr_r", vmin=-1.15, vmax=1.15, edgecolors="white")
    has_room_for_values = len(clusters) <= 16
    if has_room_for_values:
        _write_values(axes, cells)
    has_room_for_word = len(clusters) < 9
    headings = [f"cluster {one.cluster}" if has_room_for_word else str(one.cluster) for one in clusters]
    axes.set_yticks(np.arange(len(traits)) + 0.5, labels)
    axes.set_xticks(np.arange(len(clusters)) + 0.5, headings)
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure


def _leading_traits(ranked: list[list[_Trait]]) -> list[_Trait]:
    """Every cluster's first trait, then every cluster's second, and so on, without repeats."""
    by_rank = [own[rank] for rank in range(HEAT_MAP_RANKS) for own in ranked if rank < len(own)]
    return list(dict.fromkeys(by_rank))[:HEAT_MAP_ROWS]


def _write_values(axes: Axes, cells: Floats) -> None:
    for (row, column), value in np.ndenumerate(cells):
        if np.isfinite(value):
            ink = "white" if abs(value) > 0.7 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:+.2f}", ha="center", va="center", fontsize=8, color=ink)


@_as_data_url
def silhouettes(profiles: Mapping[int, Floats], shares: Mapping[int, float], mean: float) -> Figure:
    """By cluster number, `profiles` are rising quantiles of its silhouettes and `shares` its share of the rows."""
    figure = Figure(HALF_WIDTH_SIZE)
    axes = figure.add_axes((0.13, 0.12, 0.84, 0.85), xlabel="silhouette", ylabel="cluster")
    top = 0.0
    middles = []
    for cluster, values in profiles.items():
        height = max(shares[cluster], 0.025)  # A tiny cluster stays visible.
        levels = np.linspace(top, top - height, len(values))
        axes.fill_betweenx(levels, values[::-1], color=colour(cluster), linewidth=0)
        middles.append(top - height / 2)
        top -= height + 0.015
    axes.axvline(mean, color="black", linestyle=":")
    axes.set_yticks(middles, list(map(str, profiles)))
    return figure


@_as_data_url
def scatter(points: Floats, labels: Ints, names: Sequence[str]) -> Figure:
    """`points` has the shape (rows, 2) and `labels` (rows,). `names` are those of the two axes."""
    figure = Figure(HALF_WIDTH_SIZE)
    axes = figure.add_axes((0.08, 0.08, 0.9, 0.89), xlabel=names[0], ylabel=names[1], xticks=[], yticks=[])
    clipped = _clip_far_points(points)
    size = 14 if len(points) < 800 else 6
    clusters = np.unique(labels).tolist()
    shows_numbers = 1 < len(clusters) <= 40
    for cluster, marker in zip(clusters, cycle(MARKERS)):
        own = clipped[labels == cluster]
        style: dict[str, Any] = {"s": size, "c": colour(cluster), "alpha": 0.65, "rasterized": True}
        if cluster < 0:
            axes.scatter(own[:, 0], own[:, 1], marker="x", linewidths=1.0, **style)
            continue
        axes.scatter(own[:, 0], own[:, 1], marker=marker, linewidths=0.0, **style)
        if shows_numbers:
            box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(cluster)}
            x, y = np.median(own, axis=0)
            axes.text(x, y, str(cluster), ha="center", va="center", weight="bold", bbox=box)
    return figure


def _clip_far_points(points: Floats) -> Floats:
    """Far rows then sit at the edge of the figure, instead of squeezing the rest into a corner."""
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    span = high - low
    return points.clip(low - span, high + span)


@_as_data_url
def tree(hierarchy: Dendrogram | QuasiHierarchy, cluster_of: Callable[[int], int]) -> Figure:
    """Draw either kind of hierarchy. `cluster_of` gives a dataset row's cluster, for the colours."""
    figure = Figure((FULL_WIDTH, 3.2))
    axes = figure.add_axes((0.08, 0.16, 0.91, 0.8), xticks=[])
    if isinstance(hierarchy, Dendrogram):
        _dendrogram(axes, hierarchy, cluster_of)
    else:
        _nested_sets(axes, hierarchy, cluster_of)
    return figure


class _Merge(NamedTuple):
    left: int
    right: int
    height: float
    size: int


def _dendrogram(axes: Axes, dendrogram: Dendrogram, cluster_of: Callable[[int], int]) -> None:
    """The last merges of sizeable branches. ROCK's goodness need not rise, so its merges are drawn by their order."""
    merges = {node: _Merge(*merge) for node, merge in enumerate(dendrogram.merges, start=len(dendrogram.rows))}
    sizes = [*dendrogram.sizes, *(merge.size for merge in merges.values())]
    min_size = sum(dendrogram.sizes) / 100
    sizeable = [node for node, merge in merges.items() if min(sizes[merge.left], sizes[merge.right]) >= min_size]
    shown = sizeable[-(TREE_LEAVES - 1) :]
    heights: dict[int, float]
    if dendrogram.height == "goodness":
        heights = {node: rank for rank, node in enumerate(shown, start=1)}
        height_label = "order of merging"
    else:
        heights = {node: merges[node].height for node in shown}
        height_label = f"height ({dendrogram.height})"
    tip_sizes: list[int] = []

    def draw(branch: int) -> tuple[float, float]:
        """Return the position and height of the branch's top."""
        node = branch
        while node in merges and node not in heights:  # A merge that is not shown gives way to its larger side.
            node = max(merges[node].left, merges[node].right, key=sizes.__getitem__)
        if node not in merges:
            tip_sizes.append(sizes[branch])
            position = len(tip_sizes)
            tint = colour(cluster_of(dendrogram.rows[node]))
            axes.plot(position, 0, "s", color=tint, markersize=7, clip_on=False, zorder=3)
            return position, 0
        left, left_height = draw(merges[node].left)
        right, right_height = draw(merges[node].right)
        height = heights[node]
        axes.plot([left, left, right, right], [left_height, height, height, right_height], color="#444", linewidth=1)
        return (left + right) / 2, height

    for root in _shown_roots(merges, sizes, min_size):
        draw(root)
    axes.set_xticks(range(1, len(tip_sizes) + 1), list(map(str, tip_sizes)), fontsize=7, rotation=90)
    axes.set(xlabel="rows in each branch", ylabel=height_label, ylim=(0, None))


def _shown_roots(merges: dict[int, _Merge], sizes: list[int], min_size: float) -> list[int]:
    """Merging may stop early and leave many trees. Those of `min_size` are shown, or the largest if none is."""
    merged = {node for merge in merges.values() for node in (merge.left, merge.right)}
    roots = set(range(len(sizes))) - merged
    largest = sorted(roots, key=lambda node: -sizes[node])[:TREE_LEAVES]
    return [root for root in largest if sizes[root] >= min_size] or largest


def _nested_sets(axes: Axes, hierarchy: QuasiHierarchy, cluster_of: Callable[[int], int]) -> None:
    leaves_drawn = 0

    def draw(nested: NestedSet) -> float:
        """Return the set's position, which is the mean of its children's or else the next free one."""
        nonlocal leaves_drawn
        children = [child for child in hierarchy.sets if child.parent == nested.id]
        child_positions = [draw(child) for child in children]
        if children:
            position = float(np.mean(child_positions))
        else:
            leaves_drawn += 1
            position = leaves_drawn
        for child, child_position in zip(children, child_positions, strict=True):
            axes.plot([position, child_position], [nested.size, child.size], color=GREY, linewidth=0.8, zorder=1)
        middle_row = nested.rows[len(nested.rows) // 2] if nested.rows else 0
        axes.plot(position, nested.size, "o", color=colour(cluster_of(middle_row)), markersize=5)
        return position

    for nested in hierarchy.sets:
        if nested.parent is None:
            draw(nested)
    axes.set(xlabel="the largest sets, each under the set that attracts it", ylabel="rows in the set", ylim=(0, None))
