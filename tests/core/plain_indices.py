"""Slow, plain versions of the distances and indices, straight from their definitions."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy
from sklearn import metrics


def split(frame):
    numbers = frame.select_dtypes("number")
    return numbers, frame.drop(columns=numbers.columns)


def euclidean_view(frame):
    numbers, categories = split(frame)
    parts = [((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0)]
    return pd.concat(parts + [pd.get_dummies(categories[name]) for name in categories], axis=1).to_numpy(float)


def gower(frame):
    total, shared = np.zeros((2, len(frame), len(frame)))
    for name in frame:
        column = frame[name].to_numpy()
        present = frame[name].notna().to_numpy()
        both = np.outer(present, present)
        if name in split(frame)[0]:
            apart = np.abs(column[:, None] - column) / (np.nanmax(column) - np.nanmin(column))
        else:
            apart = column[:, None] != column
        total += np.where(both, apart, 0)
        shared += both
    return np.where(shared > 0, total / np.maximum(shared, 1), 1)


def distances(frame, distance):
    if distance in ("gower", "hamming"):
        matrix = gower(frame)
    else:
        view = euclidean_view(frame)
        matrix = cdist(view, view, {"manhattan": "cityblock"}.get(distance, distance))
        matrix = np.where(matrix < 1e-12, 0, np.nan_to_num(matrix, nan=1))
    np.fill_diagonal(matrix, 0)
    return matrix


def internal(frame, labels, distance):
    """Every index that needs only the table and the labels. Outliers are left out."""
    kept = labels >= 0
    matrix = distances(frame, distance)[kept][:, kept]
    view = euclidean_view(frame)[kept]
    labels = labels[kept]
    members = [labels == cluster for cluster in np.unique(labels)]
    same = labels[:, None] == labels
    other = ~np.eye(len(labels), dtype=bool)
    centroids = np.array([view[rows].mean(axis=0) for rows in members])
    radii = [np.linalg.norm(view[rows] - centre, axis=1) for rows, centre in zip(members, centroids, strict=True)]
    sse = sum((r**2).sum() for r in radii)
    from_middle = np.linalg.norm(centroids - centroids.mean(axis=0), axis=1)
    spacing = np.where(same & (matrix > 0), matrix, np.inf).min(axis=1)
    spacings = [spacing[rows] for rows in members if np.isfinite(spacing[rows]).all()]

    def contrast(inter, intra):
        return (inter - intra) / max(inter, intra)

    return {
        "silhouette": metrics.silhouette_score(matrix, labels, metric="precomputed"),
        "calinski_harabasz": metrics.calinski_harabasz_score(view, labels),
        "davies_bouldin": metrics.davies_bouldin_score(view, labels) if pdist(centroids).all() else None,
        "sse": sse,
        "dunn": matrix[~same].min() / matrix[same].max(),
        "dunn_centroid": pdist(centroids).min() / cdist(view, view)[same].max(),
        "max_diameter": matrix[same].max(),
        "within_distance": matrix[same & other].mean(),
        "between_distance": matrix[~same].mean(),
        "bd_silhouette": contrast(from_middle.mean(), np.mean([r.mean() for r in radii])),
        "bd_dunn": from_middle.min() / max(r.max() for r in radii),
        "bd_silhouette_squared": contrast((pdist(centroids) ** 2).mean(), sse / len(labels)),
        "bd_dunn_squared": pdist(centroids).min() ** 2 / max(r.max() for r in radii) ** 2,
        "cdr": sum(len(d) * np.abs(d - d.mean()).sum() / d.mean() for d in spacings) / len(labels),
    } | ({} if len(split(frame)[0].columns) else categorical(frame[kept], labels))


def categorical(frame, labels):
    supports = pd.get_dummies(frame).groupby(labels).mean().to_numpy()
    has = supports > 0
    rows = []
    for support, own in zip(supports, has, strict=True):
        length = 1 / (1 + abs(own.sum() - has.sum(axis=1).mean()))
        rows.append(
            [support[own].mean(), length, (has.sum(axis=0)[own] == 1).mean(), np.diff(np.sort(support)).max() ** 0.5]
        )

    def spread(part):
        return sum(entropy(part[name].value_counts()) for name in part) * len(part) / len(frame)

    inside = [spread(frame[labels == cluster]) for cluster in np.unique(labels)]
    rests = [spread(frame[labels != cluster]) for cluster in np.unique(labels)]
    return {
        "sledge": np.median(rows, axis=1).mean(),
        "sledgeh": np.median(np.multiply(rows, [0.3, 0.1, 0.5, 0.1]), axis=1).mean(),
        "cubage": (spread(frame) - np.mean(inside) - np.mean(rests)) / sum(inside),
    }


def external(labels, truth):
    information = metrics.mutual_info_score(truth, labels)
    entropies = sum(entropy(np.unique(side, return_counts=True)[1]) for side in (labels, truth))
    return {
        "ari": metrics.adjusted_rand_score(truth, labels),
        "nmi": metrics.normalized_mutual_info_score(truth, labels),
        "ami": metrics.adjusted_mutual_info_score(truth, labels),
        "purity": pd.crosstab(labels, truth).max(axis=1).sum() / len(labels),
        "variation_of_information": entropies - 2 * information,
    }
