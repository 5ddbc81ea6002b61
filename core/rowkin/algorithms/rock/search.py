"""Runs ROCK at the given θ, or searches for the θ and h that give each k its best silhouette."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rowkin.algorithms.base import Context, Fit, Fits, NoFit
from rowkin.algorithms.rock.links import BYTES_PER_PAIR, MergeList, connected, merge_lists
from rowkin.algorithms.rock.rows import SAMPLE_ROWS, Rows, Settled, least_sizes
from rowkin.distances.components import components
from rowkin.distances.graphs import as_bits, shared_bits
from rowkin.kernels import parallel
from rowkin.kernels.arrays import Floats, Ints
from rowkin.kernels.caches import cached_property
from rowkin.kernels.compilation import kernel
from rowkin.models.merges import Merges
from rowkin.specs.jobs import DEFAULT_MAX_K
from rowkin.specs.rock import Rock

DENSITIES = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01)
TUNING_ROWS = 2000
OTHER_H = 3.0


class Setting(NamedTuple):
    theta: float
    h: float


class _Unfit(Exception):
    """A connected component's links would not fit in memory."""


@dataclass(frozen=True, eq=False)
class _Run:
    """One merge list, which serves every k."""

    rows: Rows
    setting: Setting
    graph: Ints
    merges: MergeList

    def textbook(self, k: int) -> Ints:
        return components(len(self.rows), self.merges.pairs[: max(0, len(self.rows) - k)])

    def settled(self, k: int) -> tuple[Settled, int] | None:
        """From the last step with k clusters of a minimum size; of the sizes tried, the best by silhouette."""
        found, sizes = [], self.merges.sizes
        for least in least_sizes(len(self.rows), k):
            changes = (sizes.sum(axis=1) >= least).astype(int) - (sizes >= least).sum(axis=1)
            enough = np.flatnonzero(np.cumsum(np.append(len(self.rows) * (least == 1), changes)) >= k)
            clusters = components(len(self.rows), self.merges.pairs[: enough[-1]]) if len(enough) else None
            if clusters is not None and (one := self.rows.settle(clusters, k, least)):
                found.append((one, least))
        return max(found, key=lambda entry: entry[0].silhouette, default=None)

    def criterion(self, labels: Ints) -> float:
        """Σ over clusters of size · (links within) / sizeʰ."""
        sizes = np.bincount(labels[labels >= 0])
        members = as_bits(labels, len(sizes), self.graph.shape[1])[sizes > 1]
        return float(_links_within(self.graph, members) @ sizes[sizes > 1] ** (1.0 - self.setting.h))

    @cached_property
    def hierarchy(self) -> Merges:
        rows = self.rows
        leaves = rows.sample.rows if rows.are_the_tables else rows.sample.first_rows[rows.copies]
        return Merges(self.merges.pairs, self.merges.goodness, leaves, np.ones(len(rows), np.int64), "goodness")


@dataclass(frozen=True, eq=False)
class _Runs:
    spec: Rock
    rows: Rows
    memory: int
    done: dict[Setting, _Run] = field(default_factory=dict)

    def at(self, theta: float, exponents: list[float]) -> list[_Run]:
        if new := [h for h in exponents if (theta, h) not in self.done]:
            graph = self.rows.graph(theta, self.spec.self_neighbour)
            component_of = connected(graph)
            if BYTES_PER_PAIR * len(new) * int(np.bincount(component_of).max()) ** 2 > self.memory:
                raise _Unfit
            lists = merge_lists(graph, component_of, [h if self.spec.goodness == "standard" else None for h in new])
            for h, merges in zip(new, lists, strict=True):
                self.done[Setting(theta, h)] = _Run(self.rows, Setting(theta, h), graph, merges)
        return [self.done[Setting(theta, h)] for h in exponents]


def fit(spec: Rock, context: Context, ks: list[int]) -> Fits:
    context.note_binning(spec.name)
    rows = Rows.of(context, spec)
    try:
        fits = _fit(spec, context, rows, ks)
    except _Unfit:
        fitting = min(SAMPLE_ROWS, int((context.memory / BYTES_PER_PAIR / 2) ** 0.5))
        rows = Rows.of(context, spec, fitting)
        fits = _fit(spec, context, rows, ks)
    context.note_sampling(spec.name, rows.sample)
    return fits


def _fit(spec: Rock, context: Context, rows: Rows, ks: list[int]) -> list[Fit | NoFit]:
    runs, fits = _Runs(spec, rows, context.memory), []
    textbook = spec.leftovers == "keep"
    tried_ks = ks or ([1] if textbook and spec.theta != "auto" else list(range(2, min(DEFAULT_MAX_K, len(rows)) + 1)))
    if spec.theta == "auto":
        searches = [_search(spec, context, runs, tried_ks)]
    else:
        searches = [{k: [(Setting(theta, spec.exponent(theta)), None)] for k in tried_ks} for theta in spec.thetas]
    for search in searches:
        answers = [_at_k(spec, runs, k, search[k]) for k in tried_ks]
        if not ks:
            reached = [answer for answer in answers if isinstance(answer, Fit)]
            answers = [
                max(reached, key=lambda one: one.details.get("mismatch_silhouette", 0), default=None) or answers[0]
            ]
        fits += answers
    return fits


def _search(spec: Rock, context: Context, runs: _Runs, ks: list[int]) -> dict[int, list[tuple[Setting, Any]]]:
    """For each k, the settings that reach it with their silhouettes, best first."""
    if len(runs.rows) > 1.5 * TUNING_ROWS:
        runs = _Runs(spec, Rows.of(context, spec, TUNING_ROWS), context.memory)
    is_free = not {"f", "h"} & spec.model_fields_set and spec.goodness == "standard"

    def try_theta(theta: float) -> list[tuple[int, Setting, float]]:
        tried = runs.at(theta, [spec.exponent(theta), *([OTHER_H] if is_free else [])])
        return [(k, run.setting, found[0].silhouette) for run in tried for k in ks if (found := run.settled(k))]

    thetas = list(filter(spec.allows, runs.rows.thetas(DENSITIES)))
    results = [entry for part in parallel.each(try_theta, thetas) for entry in part]
    results.sort(key=lambda entry: -round(entry[2], 9))
    return {k: [(setting, score) for of, setting, score in results if of == k] for k in ks}


def _at_k(spec: Rock, runs: _Runs, k: int, ranked: list[tuple[Setting, Any]]) -> Fit | NoFit:
    for setting, score in ranked[:3]:
        run = runs.at(setting.theta, [setting.h])[0]
        details: dict[str, Any] = {"theta": setting.theta, "f": spec.f_at(setting.theta), "h": setting.h}
        if spec.leftovers == "keep":
            labels, details = run.textbook(k), details | ({} if score is None else {"mismatch_silhouette": score})
        elif found := run.settled(k):
            labels = found[0].labels if spec.leftovers == "assign" else found[0].cores
            details |= {"minimum_size": found[1], "leftovers": int((found[0].cores < 0).sum())}
            details["mismatch_silhouette"] = found[0].silhouette
        else:
            continue
        details["criterion"] = run.criterion(labels)
        if score is not None:
            details["tried"] = [{**tried._asdict(), "mismatch_silhouette": round(value, 4)} for tried, value in ranked]
        label = f"at theta={setting.theta:g}" if isinstance(spec.theta, list) else ""
        exact_k = None if spec.leftovers == "keep" else k
        fields = {"details": details, "hierarchy": run.hierarchy, "setting": label}
        return run.rows.fit(exact_k, labels, setting.theta, details["f"], spec.leftovers, **fields)
    where = f"At θ = {ranked[0][0].theta:g}" if ranked and spec.theta != "auto" else "At every θ tried"
    return NoFit(k, f"{where}, no step has {k} clusters of a real size. Try another θ, or `leftovers: keep`.")


@kernel
def _links_within(graph: Ints, members: Ints) -> Floats:
    """A row with d neighbours in a cluster links d·(d − 1)/2 of its pairs."""
    links = np.zeros(len(members))
    for row in range(len(graph)):
        for cluster in range(len(members)):
            inside = shared_bits(graph, row, members, cluster)
            links[cluster] += inside * (inside - 1) / 2
    return links
