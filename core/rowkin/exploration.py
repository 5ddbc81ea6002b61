"""A first look at a table: its tendency to cluster, and a map."""

import base64
import io

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import squareform

from rowkin.algorithms import Context
from rowkin.arrays import Floats
from rowkin.distances.neighbours import nearest
from rowkin.distances.space import Metric
from rowkin.distances.tiles import distance_matrix
from rowkin.embeddings import embed
from rowkin.errors import InvalidInput
from rowkin.features.batch import Features
from rowkin.features.famd import Famd
from rowkin.results import Exploration
from rowkin.specs.jobs import Explore

MAP_ROWS, IVAT_ROWS, HOPKINS_ROWS = 2000, 400, 10_000
MOST_COMPONENTS = 50
PROBES = 1
"""A random stream apart from the seed's own, from which a made-up table may have been drawn."""


def explore(spec: Explore, context: Context) -> Exploration:
    table = context.table
    famd = Famd.fit(table, MOST_COMPONENTS if len(table.encoder.names) > MOST_COMPONENTS else None)
    if len(table.pool) < 3:
        raise InvalidInput("The features have fewer than 3 distinct rows, so there is nothing to explore.")
    mapped = table.pool.thinned(MAP_ROWS)
    if spec.embedding == "famd":
        coordinates = famd.plane(mapped.features)
    else:
        coordinates = embed(spec.embedding, table, mapped.features, 2, spec.seed)
    shown, copies = context.sample.unmerged(IVAT_ROWS)
    image, order = ivat(distance_matrix(context.metric.space(shown.features.take(copies)))[:, : len(copies)])
    probed = table.pool.thinned(HOPKINS_ROWS).features
    # FAMD would only turn numbers, which leaves the corners of their box empty and so looks like clumping.
    points = famd.coordinates(probed) if table.encoder.categories else probed.scaled
    return Exploration(
        hopkins=hopkins(points, context.random(PROBES)),
        famd_inertia=(famd.eigenvalues / famd.inertia).tolist(),
        ivat_image=_png(image),
        ivat_rows=shown.first_rows[copies[order]].tolist(),
        embedding=list(zip(mapped.first_rows.tolist(), *coordinates.astype(float).round(5).T.tolist(), strict=True)),
    )


def hopkins(points: Floats, random: np.random.Generator) -> float:
    """Σu / (Σu + Σw): u from random places in the rows' box to the nearest row, w from rows to their nearest other."""
    count = min(len(points), max(50, len(points) // 10))
    probes = random.uniform(points.min(axis=0), points.max(axis=0), (count, points.shape[1]))
    rows, some, places = (
        Metric("euclidean").space(Features.of_numbers(p, np.ones(len(p)))) for p in (points, points[:count], probes)
    )
    empty, filled = nearest(places, rows, 1)[1].sum(), nearest(some, rows, 2)[1][:, 1].sum()
    return float(empty / (empty + filled))


def ivat(matrix: Floats) -> tuple[Floats, np.ndarray]:
    """The longest hop on the easiest path between each pair, which is single linkage's height, with groups adjacent."""
    tree = linkage(squareform(matrix, checks=False), "single")
    order = leaves_list(tree)
    return squareform(cophenet(tree))[np.ix_(order, order)], order


def _png(matrix: Floats) -> str:
    shades = 255 * np.clip(matrix / (np.quantile(matrix, 0.99) or 1), 0, 1)
    Image.fromarray(shades.astype(np.uint8)).save(buffer := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
