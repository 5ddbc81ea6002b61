"""Generated groups in two or three columns that are not round: rings, arcs, spirals, bands and boxes."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree


def nested(random):
    """Rings in rings, the arms of a spiral, or bands side by side."""
    k = int(random.choice([2, 2, 3, 3, 4, 5]))
    truth = random.integers(k, size=int(random.integers(100, 600)) * k)
    along = random.random(len(truth))
    across = truth + random.normal(0, 10 ** random.uniform(-1.9, -0.85), len(truth))
    kind = random.choice(["rings", "spiral", "bands"])
    if kind == "rings":
        points = _polar(across + random.uniform(0.1, 1.5), 2 * np.pi * along * random.choice([0.6, 1]))
    elif kind == "spiral":
        turns = np.sqrt(along) * random.uniform(0.7, 3.5 / k + 0.3)
        points = _polar(0.5 + k * turns + (across - truth), 2 * np.pi * (turns + truth / k))
    else:
        wave = random.choice([0, 1]) * np.sin(along * random.uniform(3, 10))
        points = np.column_stack([along * random.uniform(3, 15), across + wave])
    return _finished(random, _turned(random, points), truth)


def scattered(random):
    """Figures of several kinds, dropped on the plane so that they do not touch."""
    k = int(random.integers(2, 10))
    room = np.sqrt(k) * random.uniform(0.6, 1.2)
    gap = random.uniform(0.12, 0.4)
    figures = [_figure(random)]
    while len(figures) < k:
        figure = _figure(random) + random.uniform(-room, room, 2)
        if KDTree(np.vstack(figures)).query(figure)[0].min() > gap:
            figures.append(figure)
        room *= 1.005
    truth = np.repeat(np.arange(k), [len(figure) for figure in figures])
    return _finished(random, np.vstack(figures), truth)


def _figure(random):
    rows = int(random.integers(80, 400))
    size = random.uniform(0.5, 1.4)
    along = random.random(rows)
    blur = random.normal(0, random.uniform(0.02, 0.09), (rows, 2))
    figures = [
        random.normal(0, size / 4, (rows, 2)),
        random.uniform(-1, 1, (rows, 2)) * size * [1, random.uniform(0.2, 1)],
        _polar(size * np.sqrt(random.random(rows)), 2 * np.pi * along),
        _polar(size, 2 * np.pi * along) + blur,
        _polar(size, random.uniform(2, 4.5) * along) + blur,
        np.column_stack([3 * size * (along - 0.5), random.uniform(0, 0.4) * np.sin(7 * along)]) + blur,
    ]
    return _turned(random, figures[random.integers(len(figures))])


def _polar(radii, angles):
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _turned(random, points):
    angle = random.choice([0, random.uniform(0, 2 * np.pi)])
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _finished(random, points, truth):
    """Some tables get stray rows, which count with the nearest group, and some a third column."""
    if random.random() < 0.3:
        strays = random.uniform(points.min(axis=0), points.max(axis=0), (int(len(points) * random.uniform(0, 0.1)), 2))
        truth = np.append(truth, truth[KDTree(points).query(strays)[1]])
        points = np.vstack([points, strays])
    if random.random() < 0.15:
        points = np.column_stack([points, np.sin(points[:, 0] / points[:, 0].std())])
    return pd.DataFrame(points).add_prefix("x").assign(truth=truth)
