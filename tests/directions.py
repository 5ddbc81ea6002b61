"""Tables of three groups, each with the groups' numbers. Group 0 is one that plain numbers would cut in two."""

import numpy as np

ROWS = 150
CITIES = np.array([[-17.0, 180.0], [48.9, 2.4], [40.7, -74.0]])


def hours(random, rows=ROWS):
    truth = np.arange(rows) % 3
    return {"hour": (truth * 8 + random.normal(0, 0.7, rows)) % 24}, truth


def places(random, rows=ROWS):
    truth = np.arange(rows) % 3
    latitudes, longitudes = (CITIES[truth] + random.normal(0, 4, (rows, 2))).T
    return {"lat": latitudes, "lon": (longitudes + 180) % 360 - 180}, truth


def vectors(random, rows=ROWS):
    """Their lengths differ far more than their directions do."""
    truth = np.arange(rows) % 3
    points = np.eye(3).repeat(4, axis=1)[truth] + random.normal(0, 0.15, (rows, 12))
    return {"embedding": list(points * random.lognormal(0, 2, (rows, 1)))}, truth


TABLES = {"cyclic": hours, "location": places, "vector": vectors}
