"""Gathers what a job's report shows. Its size does not depend on the table's."""

import contextlib
import json
import math
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa

from rowkin.clusterings.explanation import explanation_of
from rowkin.clusterings.hierarchies import hierarchy_record
from rowkin.clusterings.shortening import short_titles, titles_of
from rowkin.clusterings.words import describe, figure
from rowkin.errors import InvalidInput
from rowkin.features.famd import Famd
from rowkin.features.table import Table
from rowkin.kernels.arrays import Floats, Ints
from rowkin.models.predictor import Predictor
from rowkin.results import Candidate, Cluster, Result
from rowkin.specs.indices import INDICES
from rowkin_app import wording
from rowkin_app.models import ModelCache
from rowkin_app.report import plots
from rowkin_app.report.policy import POLICY
from rowkin_store import clusterings, datasets
from rowkin_store.clusterings import Clustering
from rowkin_store.jobs import JobRow, record, result_json
from rowkin_store.problems import not_found
from rowkin_store.store import Store

MAIN_INDICES = ("silhouette", "calinski_harabasz", "davies_bouldin", "sledgeh", "bic", "ari")
MOST_CARDS = 30
MAP_ROWS = 2000
SHOWN_SETS = 80
SILHOUETTE_QUANTILES = 60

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
    "in_words": lambda descriptor, titles: describe(descriptor.model_dump(), titles),
    "as_json": lambda value: json.dumps(value, ensure_ascii=False),
}
_templates.globals["wording"] = wording


def render(store: Store, models: ModelCache, job: JobRow, clustering_id: str | None) -> str:
    """The HTML report of a job that has succeeded. It shows the given candidate, or else its answer."""
    result = Result.model_validate_json(result_json(job))
    shown_id = _shown(result, clustering_id)
    dataset_id = job.spec.get("dataset_id")
    with store.database.reading() as connection:
        dataset = datasets.get(connection, job.workspace, dataset_id) if dataset_id else None
        row = clusterings.locate(connection, job.workspace, shown_id) if shown_id else None
        clustering = clusterings.get(connection, job.workspace, shown_id) if shown_id else None
    is_short_list = wording.is_short_list(job.spec, result)
    titles = titles_of(dataset.columns) if dataset else {}
    indices = _main_indices(result.candidates, is_short_list)
    page: dict[str, Any] = {
        "job": record(job),
        "result": result,
        "policy": POLICY,
        "dataset": dataset,
        "titles": titles,
        "clustering": clustering,
        "indices": indices,
        "is_short_list": is_short_list,
        "picks": {(choice.index, choice.clustering_id) for choice in result.choices} if is_short_list else set(),
        "stability": _stability(result, shown_id),
    }
    images = _job_images(result, [] if is_short_list else indices, clustering)
    if clustering and row:
        row_values = pa.Table.from_batches(clusterings.read_labels(store.blobs, row))
        cards = clustering.clusters[:MOST_CARDS]
        images |= _cluster_images(clustering, cards, row_values, titles)
        predictor = models.of(row)
        explanation = None
        has_own_rows = predictor.assigned or not result.drift  # 0.1.0 kept none of an `assign` job's.
        if has_own_rows:
            images |= _predictor_images(predictor, row_values["cluster"].to_numpy())
            explanation = explanation_of(predictor)
        rules = {one.cluster: one for one in explanation.clusters} if explanation else {}
        page |= {
            "cards": cards,
            "short_titles": short_titles(titles),
            "names": {one.cluster: one.name for one in clustering.clusters},
            "weights": clustering.model_dump(include={"weighted_sizes", "weighted_outliers"}),
            "explanation": explanation,
            "rules": rules,
        }
    return _templates.get_template("page.html").render(page, images=images)


def _shown(result: Result, asked_for: str | None) -> str | None:
    ids = [candidate.clustering_id for candidate in result.candidates]
    if asked_for:
        if asked_for not in ids:
            raise not_found("candidate of this job", asked_for)
        return asked_for
    if result.best:
        return result.best.clustering_id
    if ids and result.structure != "none":
        return ids[0]
    return None


def _main_indices(candidates: list[Candidate], is_short_list: bool) -> list[str]:
    """The usual ones that have a value, filled up with others."""
    scored = dict.fromkeys(name for one in candidates for name, score in one.scores.items() if score.value is not None)
    if is_short_list:  # Its mixtures are fitted in different views, where likelihoods cannot be compared.
        scored = {name: None for name in scored if INDICES[name].family != "membership"}
    usual = [name for name in MAIN_INDICES if name in scored]
    others = [name for name in scored if name not in MAIN_INDICES]
    return (usual + others)[: len(MAIN_INDICES)]


def _stability(result: Result, shown_id: str | None) -> dict[int, float]:
    """Each cluster's Jaccard similarity in resamples, where the job measured it."""
    measured = result.stability
    if result.recommended and result.recommended.clustering_id == shown_id:
        measured = result.recommended.stability
    return {one.cluster: one.jaccard for one in measured.clusters} if measured else {}


def _job_images(result: Result, indices: list[str], shown: Clustering | None) -> dict[str, str]:
    """`indices` are those to draw curves of."""
    images = {}
    ks = {candidate.k for candidate in result.candidates}
    if indices and len(ks) > 1:
        images["curves"] = plots.curves(result.candidates, result.choices, indices, shown.k if shown else None)
    if result.exploration:
        points = np.array([(x, y) for _, x, y in result.exploration.embedding])
        images["map"] = plots.scatter(points, np.zeros(len(points), int), ["", ""])
    return images


def _cluster_images(
    clustering: Clustering, cards: list[Cluster], row_values: pa.Table, titles: dict[str, str]
) -> dict[str, str]:
    images = {}
    if len(cards) > 1 and any(map(plots.signed_descriptors, cards)):
        images["heat"] = plots.heat_map(cards, titles)
    mean = clustering.scores["silhouette"].value if "silhouette" in row_values.column_names else None
    if mean is not None:
        labels = row_values["cluster"].to_numpy()
        images["silhouettes"] = _silhouettes(cards, labels, row_values["silhouette"].to_numpy(), mean)
    return images


def _predictor_images(predictor: Predictor, labels: Ints) -> dict[str, str]:
    images = {"map": _map(predictor)}
    if predictor.hierarchy:
        with contextlib.suppress(InvalidInput):  # It has too many sets to list; the hierarchy route says so.
            hierarchy = hierarchy_record(
                predictor.hierarchy, members=True, limit=SHOWN_SETS, assigned=predictor.assigned
            )
            images["tree"] = plots.tree(hierarchy, lambda row: int(labels[row]))
    return images


def _silhouettes(cards: list[Cluster], labels: Ints, silhouettes: Floats, mean: float) -> str:
    is_measured = ~np.isnan(silhouettes)
    measured = silhouettes[is_measured]
    measured_labels = labels[is_measured]
    profiles = {}
    for card in cards:
        own = measured[measured_labels == card.cluster]
        if len(own):
            profiles[card.cluster] = np.quantile(own, np.linspace(0, 1, SILHOUETTE_QUANTILES))
    shares = {card.cluster: card.size / len(labels) for card in cards}
    return plots.silhouettes(profiles, shares, mean)


def _map(predictor: Predictor) -> str:
    """A sample of the clustering's rows on their first two FAMD axes."""
    sample, labels = predictor.own_rows
    count = len(sample.rows)
    shown = np.arange(0, count, math.ceil(count / MAP_ROWS))
    features = sample.features.take(shown)
    famd = Famd.fit(Table.of(features), 2)
    shares = famd.eigenvalues / max(famd.inertia, 1e-300)
    first = shares[0]
    second = shares[1] if len(shares) > 1 else 0
    names = [f"first axis, {first:.0%} of the variation", f"second axis, {second:.0%} of the variation"]
    return plots.scatter(famd.plane(features), labels[shown], names)
