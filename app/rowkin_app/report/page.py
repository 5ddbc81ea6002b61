"""Gathers what a job's report shows. Its size does not depend on the table's."""

import contextlib
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa

from rowkin.errors import InvalidInput
from rowkin.explain.words import describe, figure
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.fitted import Fitted
from rowkin.results import Result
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
    ids = [candidate.clustering_id for candidate in result.candidates]
    if clustering_id and clustering_id not in ids:
        raise not_found("candidate of this job", clustering_id)
    shown = clustering_id or (
        result.recommended.clustering_id if result.recommended else ids[0] if ids and not result.structure else None
    )
    page: dict[str, Any] = {
        "job": record(job),
        "result": result,
        "policy": POLICY,
        "images": {},
        "clustering": None,
        "dataset": None,
    }
    with store.database.reading() as connection:
        if "dataset_id" in job.spec:
            page["dataset"] = datasets.get(connection, job.workspace, job.spec["dataset_id"])
        if shown:
            row, clustering = (
                clusterings.locate(connection, job.workspace, shown),
                clusterings.get(connection, job.workspace, shown),
            )
    if shown:
        page |= _about(
            clustering,
            models.of(row),
            pa.Table.from_batches(clusterings.read_labels(store.blobs, row)),
            is_own=not result.drift,
        )
    scored = [
        name
        for name in (result.candidates[0].scores if ids else [])
        if any(one.scores[name].value is not None for one in result.candidates)
    ]
    page["indices"] = (
        [name for name in MAIN_INDICES if name in scored] + [name for name in scored if name not in MAIN_INDICES]
    )[:6]
    if len({one.k for one in result.candidates}) > 1 and scored:
        page["images"]["curves"] = plots.curves(
            result.candidates, result.choices, page["indices"], clustering.k if shown else None
        )
    if result.exploration:
        points = np.array(result.exploration.embedding)[:, 1:]
        page["images"]["map"] = plots.scatter(points, np.zeros(len(points), int), ["", ""])
    measured = result.stability or (
        result.recommended.stability if result.recommended and result.recommended.clustering_id == shown else None
    )
    page["stability"] = {one.cluster: one.jaccard for one in measured.clusters} if measured else {}
    return _templates.get_template("page.html").render(page)


def _about(clustering: Clustering, fitted: Fitted, rows: pa.Table, is_own: bool) -> dict[str, Any]:
    """`is_own` is false for an `assign` job, whose stored sample is of the table that the model was fitted on."""
    cards, images, labels = clustering.clusters[:MOST_CARDS], {}, rows["cluster"].to_numpy()
    if any(cluster.descriptors for cluster in cards) and len(cards) > 1:
        images["heat"] = plots.heat_map(cards)
    if "silhouette" in rows.column_names and (mean := clustering.scores["silhouette"].value) is not None:
        values = rows["silhouette"].to_numpy()
        measured, owners = values[~np.isnan(values)], labels[~np.isnan(values)]
        profiles = {
            one.cluster: np.quantile(own, np.linspace(0, 1, 60))
            for one in cards
            if len(own := measured[owners == one.cluster])
        }
        images["silhouettes"] = plots.silhouettes(
            profiles, {one.cluster: one.size / len(labels) for one in cards}, mean
        )
    explanation = fitted.explanation if is_own and (fitted.overview_labels >= 0).any() else None
    if is_own:
        some = np.arange(0, len(fitted.overview.rows), -(-len(fitted.overview.rows) // MAP_ROWS))
        features = fitted.overview.features.take(some)
        famd = Famd.fit(Table.of(features), 2)
        shares = np.append(famd.eigenvalues, 0) / max(famd.inertia, 1e-300)
        names = [
            f"{axis} axis, {share:.0%} of the variation"
            for axis, share in zip(("first", "second"), shares, strict=False)
        ]
        images["map"] = plots.scatter(
            np.pad(famd.coordinates(features), ((0, 0), (0, 1)))[:, :2], fitted.overview_labels[some], names
        )
    if is_own and fitted.hierarchy:
        with contextlib.suppress(InvalidInput):  # Past its work cap; the hierarchy route says so.
            images["tree"] = plots.tree(
                fitted.hierarchy.record(members=True, limit=SHOWN_SETS), lambda row: int(labels[row])
            )
    rules = {one.cluster: one for one in explanation.clusters} if explanation else {}
    return {"clustering": clustering, "cards": cards, "images": images, "explanation": explanation, "rules": rules}
