"""Gathers what a job's report shows. Its size does not depend on the table's."""

import contextlib
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa

from rowkin.arrays import Floats, Ints
from rowkin.errors import InvalidInput
from rowkin.explain.words import describe, figure
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.fitted import Fitted
from rowkin.results import Candidate, Cluster, Result
from rowkin_app.models import ModelCache
from rowkin_app.report import plots
from rowkin_store import clusterings, datasets
from rowkin_store.clusterings import Clustering
from rowkin_store.jobs import record
from rowkin_store.problems import not_found
from rowkin_store.store import Store

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
MAIN_INDICES = ("silhouette", "calinski_harabasz", "davies_bouldin", "sledgeh", "bic", "ari")
MOST_CARDS, MAP_ROWS, SHOWN_SETS = 30, 2000, 80

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {
    "figure": lambda value: "–" if value is None else figure(value),
    "percent": "{:.0%}".format,
    "count": "{:,}".format,
    "colour": plots.colour,
}
_templates.filters["in_words"] = lambda descriptor: describe(descriptor.model_dump())


def render(store: Store, models: ModelCache, job: Any, clustering_id: str | None) -> str:
    result = Result.model_validate_json(job.result)
    shown = _shown(result, clustering_id)
    page: dict[str, Any] = {"job": record(job), "result": result, "policy": POLICY, "images": {}, "clustering": None}
    with store.database.reading() as connection:
        dataset_id = job.spec.get("dataset_id")
        page["dataset"] = datasets.get(connection, job.workspace, dataset_id) if dataset_id else None
        row = clusterings.locate(connection, job.workspace, shown) if shown else None
        clustering = clusterings.get(connection, job.workspace, shown) if shown else None
    if clustering:
        labels = pa.Table.from_batches(clusterings.read_labels(store.blobs, row))
        page |= _about(clustering, models.of(row), labels, is_own=not result.drift)
    page["indices"] = indices = _main_indices(result.candidates)
    if indices and len({one.k for one in result.candidates}) > 1:
        k = clustering.k if clustering else None
        page["images"]["curves"] = plots.curves(result.candidates, result.choices, indices, k)
    if result.exploration:
        points = np.array(result.exploration.embedding)[:, 1:]
        page["images"]["map"] = plots.scatter(points, np.zeros(len(points), int), ["", ""])
    best = result.recommended
    measured = best.stability if best and best.clustering_id == shown else result.stability
    page["stability"] = {one.cluster: one.jaccard for one in measured.clusters} if measured else {}
    return _templates.get_template("page.html").render(page)


def _shown(result: Result, asked_for: str | None) -> str | None:
    ids = [candidate.clustering_id for candidate in result.candidates]
    if asked_for and asked_for not in ids:
        raise not_found("candidate of this job", asked_for)
    if asked_for or result.structure == "none":
        return asked_for
    return result.recommended.clustering_id if result.recommended else next(iter(ids), None)


def _main_indices(candidates: list[Candidate]) -> list[str]:
    scored = dict.fromkeys(name for one in candidates for name, score in one.scores.items() if score.value is not None)
    return [name for name in dict.fromkeys([*MAIN_INDICES, *scored]) if name in scored][: len(MAIN_INDICES)]


def _about(clustering: Clustering, fitted: Fitted, rows: pa.Table, is_own: bool) -> dict[str, Any]:
    """`is_own` is false for an `assign` job, whose stored sample is of the table that the model was fitted on."""
    cards, images, labels = clustering.clusters[:MOST_CARDS], {}, rows["cluster"].to_numpy()
    if any(cluster.descriptors for cluster in cards) and len(cards) > 1:
        images["heat"] = plots.heat_map(cards)
    if "silhouette" in rows.column_names and (mean := clustering.scores["silhouette"].value) is not None:
        images["silhouettes"] = _silhouettes(cards, labels, rows["silhouette"].to_numpy(), mean)
    explanation = fitted.explanation if is_own and (fitted.overview_labels >= 0).any() else None
    if is_own:
        images["map"] = _map(fitted)
    if is_own and fitted.hierarchy:
        with contextlib.suppress(InvalidInput):  # Past its work cap; the hierarchy route says so.
            nested = fitted.hierarchy.record(members=True, limit=SHOWN_SETS)
            images["tree"] = plots.tree(nested, lambda row: int(labels[row]))
    rules = {one.cluster: one for one in explanation.clusters} if explanation else {}
    return {"clustering": clustering, "cards": cards, "images": images, "explanation": explanation, "rules": rules}


def _silhouettes(cards: list[Cluster], labels: Ints, values: Floats, mean: float) -> str:
    measured, owners = values[~np.isnan(values)], labels[~np.isnan(values)]
    groups = {one.cluster: measured[owners == one.cluster] for one in cards}
    profiles = {cluster: np.quantile(own, np.linspace(0, 1, 60)) for cluster, own in groups.items() if len(own)}
    return plots.silhouettes(profiles, {one.cluster: one.size / len(labels) for one in cards}, mean)


def _map(fitted: Fitted) -> str:
    some = np.arange(0, len(fitted.overview.rows), -(-len(fitted.overview.rows) // MAP_ROWS))
    features = fitted.overview.features.take(some)
    famd = Famd.fit(Table.of(features), 2)
    first, second = np.append(famd.eigenvalues, 0)[:2] / max(famd.inertia, 1e-300)
    names = [f"first axis, {first:.0%} of the variation", f"second axis, {second:.0%} of the variation"]
    return plots.scatter(famd.plane(features), fitted.overview_labels[some], names)
