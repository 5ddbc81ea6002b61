"""The report's figures, as data URLs. Colour is never the only cue: clusters also have numbers and marker shapes."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rowkin.kernels.arrays import Floats, Ints
from rowkin.results import Candidate, Choice, Cluster, Dendrogram, QuasiHierarchy
from rowkin.specs.indices import INDICES

Arguments = ParamSpec("Arguments")

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#6B5B00", "#222222")
MARKERS = "os^DvPX<>"
GREY = "#8a8f98"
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


def colour(cluster: int) -> str:
    return GREY if cluster < 0 else COLOURS[cluster % len(COLOURS)]


def _image(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        # The browser sets the text, so glyphs that matplotlib's own font lacks do no harm.
        with _drawing, mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            draw(*arguments, **options).savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"

    return drawn


def _short(text: str, length: int = 34) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return printable if len(printable) <= length else f"{printable[: length - 1]}…"


@_image
def curves(candidates: Sequence[Candidate], choices: Sequence[Choice], indices: Sequence[str], k: int | None) -> Figure:
    variants = list(dict.fromkeys("given" if one.algorithm == "given" else one.variant for one in candidates))[:8]
    rows, picked = -(-len(indices) // 3), {(choice.index, choice.clustering_id) for choice in choices}
    figure = Figure((9.6, 2.1 * rows + 0.7))
    figure.subplots_adjust(0.07, 0.45 / figure.get_figheight(), 0.99, 1 - 0.7 / figure.get_figheight(), 0.25, 0.5)
    for place, index in enumerate(indices, 1):
        axes = figure.add_subplot(rows, 3, place, title=f"{index} ({INDICES[index].direction} is better)")
        for variant, tint, marker in zip(variants, COLOURS, MARKERS, strict=False):
            curve = sorted(
                (
                    one
                    for one in candidates
                    if variant in (one.variant, one.algorithm) and one.scores[index].value is not None
                ),
                key=lambda one: one.k,
            )
            points = np.array([(one.k, one.scores[index].value) for one in curve], float).reshape(-1, 2)
            axes.plot(
                *points.T,
                color=tint,
                marker=marker,
                markersize=3,
                linewidth=1.2,
                label=_short(variant) if place == 1 else None,
            )
            chosen = points[[(index, one.clustering_id) in picked for one in curve]]
            axes.plot(*chosen.T, "o", markersize=10, markerfacecolor="none", color=tint)
        if k:
            axes.axvline(k, color=GREY, linestyle=":", zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        axes.yaxis.set_major_locator(MaxNLocator(4))
    figure.legend(loc="upper left", ncols=4, frameon=False)
    return figure


@_image
def heat_map(clusters: Sequence[Cluster]) -> Figure:
    """The descriptors that each cluster ranks first, across all clusters."""
    strengths = [{(one.column, one.value): one.strength for one in cluster.descriptors} for cluster in clusters]
    traits = list(
        dict.fromkeys(trait for rank in range(12) for own in strengths for trait in list(own)[rank : rank + 1])
    )[:18]
    cells = np.array([[own.get(trait, np.nan) for own in strengths] for trait in traits])
    order = np.argsort(np.nanargmax(cells, axis=1), kind="stable")
    figure = Figure((9.6, 0.3 * len(traits) + 0.7))
    axes = figure.add_axes((0.3, 0.02, min(0.68, 0.12 * len(clusters)), 1 - 0.6 / figure.get_figheight()))
    axes.pcolormesh(cells[order], cmap="PuOr_r", vmin=-1.15, vmax=1.15, edgecolors="white")
    for (row, column), value in np.ndenumerate(cells[order]):
        if np.isfinite(value) and len(clusters) <= 16:
            axes.text(
                column + 0.5,
                row + 0.5,
                f"{value:+.2f}",
                ha="center",
                va="center",
                fontsize=8,
                color="white" if abs(value) > 0.7 else "black",
            )
    labels = [
        _short(column if value is None else f"{column} = {value}", 40)
        for column, value in (traits[place] for place in order)
    ]
    axes.set_yticks(np.arange(len(traits)) + 0.5, labels)
    axes.set_xticks(
        np.arange(len(clusters)) + 0.5, [f"{'cluster ' * (len(clusters) < 9)}{one.cluster}" for one in clusters]
    )
    axes.invert_yaxis()
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure


@_image
def silhouettes(profiles: Mapping[int, Floats], shares: Mapping[int, float], mean: float) -> Figure:
    """`profiles` are quantiles of each cluster's silhouettes."""
    figure = Figure((4.7, 4.2))
    axes, top, middles = figure.add_axes((0.13, 0.12, 0.84, 0.85), xlabel="silhouette", ylabel="cluster"), 0.0, []
    for cluster, values in profiles.items():
        height = max(shares[cluster], 0.025)
        axes.fill_betweenx(
            np.linspace(top, top - height, len(values)), values[::-1], color=colour(cluster), linewidth=0
        )
        middles.append(top - height / 2)
        top -= height + 0.015
    axes.axvline(mean, color="black", linestyle=":")
    axes.set_yticks(middles, list(map(str, profiles)))
    return figure


@_image
def scatter(points: Floats, labels: Ints, names: Sequence[str]) -> Figure:
    figure = Figure((4.7, 4.2))
    axes = figure.add_axes((0.08, 0.08, 0.9, 0.89), xlabel=names[0], ylabel=names[1], xticks=[], yticks=[])
    clusters, (low, high) = np.unique(labels).tolist(), np.quantile(points, [0.02, 0.98], axis=0)
    points = points.clip(low - (high - low), high + (high - low))  # Far rows sit at the edge, not the rest in a corner.
    for cluster, marker in zip(clusters, cycle(MARKERS)):
        own = points[labels == cluster]
        axes.scatter(
            own[:, 0],
            own[:, 1],
            s=14 if len(points) < 800 else 6,
            c=colour(cluster),
            marker="x" if cluster < 0 else marker,
            alpha=0.65,
            linewidths=float(cluster < 0),
            rasterized=True,
        )
        if cluster >= 0 and 1 < len(clusters) <= 40:
            box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": colour(cluster)}
            x, y = np.median(own, axis=0)
            axes.text(x, y, str(cluster), ha="center", va="center", weight="bold", bbox=box)
    return figure


@_image
def tree(hierarchy: Dendrogram | QuasiHierarchy, cluster_of: Callable[[int], int]) -> Figure:
    figure = Figure((9.6, 3.2))
    axes = figure.add_axes((0.08, 0.16, 0.91, 0.8), xticks=[])
    if isinstance(hierarchy, Dendrogram):
        _dendrogram(axes, hierarchy, cluster_of)
    else:
        _nested_sets(axes, hierarchy, cluster_of)
    return figure


def _dendrogram(axes: Any, tree: Dendrogram, cluster_of: Callable[[int], int]) -> None:
    """The last merges of sizeable branches. ROCK's goodness need not rise, so its merges are drawn by their order."""
    leaves, sizes = len(tree.rows), [*tree.sizes, *(merge[3] for merge in tree.merges)]
    merged, least = {node for left, right, *_ in tree.merges for node in (left, right)}, sum(tree.sizes) / 100
    forks = [node for node, merge in enumerate(tree.merges, leaves) if min(sizes[merge[0]], sizes[merge[1]]) >= least]
    ranks = {node: rank for rank, node in enumerate(forks[1 - TREE_LEAVES :], 1)}
    is_goodness, tips = tree.height == "goodness", list[int]()

    def draw(branch: int) -> tuple[float, float]:
        node = branch
        while node >= leaves and node not in ranks:
            node = max(tree.merges[node - leaves][:2], key=sizes.__getitem__)
        if node < leaves:
            tips.append(branch)
            axes.plot(
                len(tips), 0, "s", color=colour(cluster_of(tree.rows[node])), markersize=7, clip_on=False, zorder=3
            )
            return len(tips), 0
        (left, low), (right, high) = map(draw, tree.merges[node - leaves][:2])
        height = ranks[node] if is_goodness else tree.merges[node - leaves][2]
        axes.plot([left, left, right, right], [low, height, height, high], color="#444", linewidth=1)
        return (left + right) / 2, height

    roots = sorted(set(range(len(sizes))) - merged, key=lambda node: -sizes[node])[:TREE_LEAVES]
    for root in [root for root in roots if sizes[root] >= least] or roots:
        draw(root)
    axes.set_xticks(range(1, len(tips) + 1), [str(sizes[tip]) for tip in tips], fontsize=7, rotation=90)
    axes.set(
        xlabel="rows in each branch",
        ylabel="order of merging" if is_goodness else f"height ({tree.height})",
        ylim=(0, None),
    )


def _nested_sets(axes: Any, hierarchy: QuasiHierarchy, cluster_of: Callable[[int], int]) -> None:
    placed = 0

    def draw(place: int) -> float:
        nonlocal placed
        one, children = hierarchy.sets[place], [child for child in hierarchy.sets if child.parent == place]
        below = [draw(child.id) for child in children]
        placed += not children
        position = float(np.mean(below)) if children else placed
        for child, at in zip(children, below, strict=True):
            axes.plot([position, at], [one.size, child.size], color=GREY, linewidth=0.8, zorder=1)
        axes.plot(
            position, one.size, "o", color=colour(cluster_of((one.rows or [0])[len(one.rows or []) // 2])), markersize=5
        )
        return position

    for root in (one.id for one in hierarchy.sets if one.parent is None):
        draw(root)
    axes.set(xlabel="the largest sets, each under the set that attracts it", ylabel="rows in the set", ylim=(0, None))
