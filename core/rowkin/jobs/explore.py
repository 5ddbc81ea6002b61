"""An `explore` job: a first look at a table, with its tendency to cluster and a map."""

import base64
import io
from dataclasses import replace

import numpy as np
from PIL import Image

from rowkin.algorithms.base import Context
from rowkin.algorithms.embeddings import embed
from rowkin.distances.tiles import distance_matrix
from rowkin.errors import InvalidInput
from rowkin.features.famd import Famd
from rowkin.features.source import Source
from rowkin.host import Host
from rowkin.jobs.outcome import Outcome
from rowkin.jobs.steps import encoded
from rowkin.kernels.arrays import Floats
from rowkin.results import Exploration
from rowkin.specs.jobs import Explore
from rowkin.statistics.tendency import hopkins, ivat
from rowkin.views.flattened import Flattened

MAP_ROWS = 2000
IVAT_ROWS = 400
HOPKINS_ROWS = 10_000
MOST_COMPONENTS = 50
PROBE_STREAM = 1
"""A random stream apart from the seed's own, from which a made-up table may have been drawn."""


def explore(spec: Explore, source: Source, host: Host) -> Outcome:
    """An outcome with `result.exploration`, and no clustering."""
    with encoded(spec, source, host) as steps:
        context = steps.context
        table = context.table
        is_wide = len(table.encoder.names) > MOST_COMPONENTS
        famd = Famd.fit(table, MOST_COMPONENTS if is_wide else None)
        if len(table.pool) < 3:
            raise InvalidInput("The features have fewer than 3 distinct rows, so there is nothing to explore.")
        embedding = _map(spec, context, famd)
        image, image_rows = _ivat_image(context)
        exploration = Exploration(
            hopkins=_hopkins(context),
            famd_inertia=(famd.eigenvalues / famd.inertia).tolist(),
            ivat_image=image,
            ivat_rows=image_rows,
            embedding=embedding,
        )
        return steps.outcome([], exploration=exploration)


def _map(spec: Explore, context: Context, famd: Famd) -> list[tuple[int, float, float]]:
    """The dataset row, x and y of each point."""
    sample = context.table.pool.thinned(MAP_ROWS)
    if spec.embedding == "famd":
        coordinates = famd.plane(sample.features)
    else:
        coordinates = embed(spec.embedding, context.table, sample.features, 2, spec.seed)
    xs, ys = coordinates.astype(float).round(5).T.tolist()
    return list(zip(sample.first_rows.tolist(), xs, ys, strict=True))


def _hopkins(context: Context) -> float:
    sample, copies = context.table.pool.independent.unmerged(HOPKINS_ROWS)
    rows = replace(sample.features, weights=np.bincount(copies).astype(float))
    return hopkins(Flattened.of(rows, with_long_vectors=False).apply(rows), context.random(PROBE_STREAM))


def _ivat_image(context: Context) -> tuple[str, list[int]]:
    """The image as a data URL, and the dataset row of each of its lines."""
    sample, copies = context.sample.unmerged(IVAT_ROWS)
    space = context.metric.space(sample.features.take(copies))
    distances = distance_matrix(space)[:, : len(copies)]
    hops, order = ivat(distances)
    return _as_png(hops), sample.first_rows[copies[order]].tolist()


def _as_png(distances: Floats) -> str:
    """Black is 0. White begins at the 99th percentile, so that one far row does not darken the rest."""
    white = float(np.quantile(distances, 0.99))
    if white == 0:
        white = 1.0
    shades = 255 * np.clip(distances / white, 0, 1)
    buffer = io.BytesIO()
    Image.fromarray(shades.astype(np.uint8)).save(buffer, "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
