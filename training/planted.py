"""Generated tables with planted groups, and with the nuisances of real ones. Each has its classes in `truth`."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import beta


def gaussians(random):
    """Elliptic groups of varied number, size, spread and overlap."""
    k = _group_count(random)
    columns = int(random.choice([2, 2, 3, 4, 5, 6, 8, 12, 20, 30]))
    truth = _classes(random, k)
    return _with_nuisances(random, _elliptic(random, truth, columns, random.uniform(3, 8)), truth)


def mixed(random):
    """As `gaussians`, with some columns cut into categories."""
    truth = _classes(random, _group_count(random))
    columns = int(random.choice([4, 6, 8, 12, 20]))
    frame = pd.DataFrame(_elliptic(random, truth, columns, random.uniform(4, 10))).add_prefix("x")
    for name in frame.columns[: random.integers(1, columns)]:
        frame[name] = "level " + pd.qcut(frame[name], random.integers(2, 6), labels=False).astype(str)
    return with_gaps(random, frame).assign(truth=truth)


def crossed(random):
    """Groups that are crossed by a recorded trait, such as sex, which shifts every number a little."""
    k = int(random.integers(2, 6))
    truth = _classes(random, k)
    columns = int(random.integers(3, 9))
    values = _elliptic(random, truth, columns, random.uniform(4, 8))
    trait = random.integers(random.integers(2, 4), size=len(truth))
    shift = random.normal(1, 0.5, columns)
    values += np.outer(trait, shift / np.linalg.norm(shift) * random.uniform(1, 3.5))
    frame = pd.DataFrame(values).add_prefix("x").assign(trait=[f"trait {one}" for one in trait])
    if random.random() < 0.6:
        frame["place"] = _leaning_category(random, truth, levels=random.integers(2, 6), concentration=0.4)
    return frame.assign(truth=truth)


def allometric(random):
    """Groups that differ in proportions, beside a common size that has most of the variance."""
    truth = _classes(random, int(random.integers(2, 6)))
    columns = int(random.integers(4, 10))
    values = _elliptic(random, truth, columns, random.uniform(4, 7))
    size = random.normal(0, random.uniform(6, 25), len(truth))
    values += np.outer(size, random.uniform(0.7, 1.3, columns))
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def grid(random):
    """Groups in a regular pattern in two columns, beside columns that say little."""
    cells = np.array([(x, y) for x in range(4) for y in range(4) if (x + y) % 2 == 0 or random.random() < 0.2])
    k = int(random.integers(3, min(10, len(cells)) + 1))
    centres = random.permutation(cells)[:k]
    truth = _classes(random, k, most_rows=1000)
    spreads = random.uniform(0.5, 1.3, (k, 1)) * random.uniform(0.7, 1.3, (k, 2))
    values = centres[truth] * random.uniform(3, 5.5)
    for group, column in np.ndindex(spreads.shape):
        values[truth == group, column] += spreads[group, column] * _noise_of_any_shape(random, np.sum(truth == group))
    frame = pd.DataFrame(values).add_prefix("x")
    for j in range(random.integers(3)):
        widths = random.uniform(0.3, 1.3, k)
        frame[f"faint{j}"] = random.normal(0, 0.6, k)[truth] + widths[truth] * _noise_of_any_shape(random, len(truth))
    if random.random() < 0.5:
        frame["coin"] = random.choice(["heads", "tails"], len(truth))
    return frame.assign(truth=truth)


def latent_classes(random):
    """Categories that are independent within each group."""
    truth = _classes(random, int(random.integers(2, 11)))
    columns = int(random.choice([6, 10, 16, 30, 60]))
    levels = int(random.choice([2, 2, 3, 4, 6]))
    concentration = random.uniform(0.15, 0.4) * (columns / 10) ** 0.6
    frame = pd.DataFrame({f"c{j}": _leaning_category(random, truth, levels, concentration) for j in range(columns)})
    return with_gaps(random, frame).assign(truth=truth)


def spending(random):
    """Segments of customers with skewed amounts, some of them zero."""
    truth = _classes(random, int(random.integers(2, 7)))
    logs = _elliptic(random, truth, int(random.integers(3, 10)), random.uniform(3, 6))
    amounts = np.exp(logs / logs.std(axis=0) * random.uniform(0.7, 1.5)) * 50
    amounts = np.maximum(amounts - np.quantile(amounts, random.uniform(0, 0.2), axis=0), 0).round()
    return pd.DataFrame(amounts).add_prefix("amount").assign(truth=truth)


def rare(random):
    """Clear groups in a long table, of which one is very small."""
    k = int(random.integers(3, 7))
    shares = np.append(random.dirichlet(np.full(k - 1, 5)), 10 ** random.uniform(-2.7, -1.5))
    truth = random.choice(k, 30_000, p=shares / shares.sum())
    values = _elliptic(random, truth, int(random.integers(3, 10)), random.uniform(8, 16))
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def many(random):
    """More groups than the default range of k has."""
    k = int(16 * 6 ** random.random() ** 2)
    rows = k * int(6 * 25 ** random.random())
    truth = np.append(np.arange(k), random.choice(k, rows, p=random.dirichlet(np.full(k, 15))))
    values = _elliptic(random, truth, int(random.choice([2, 5, 12, 30, 80])), 5 * 3 ** random.random() ** 2)
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def lattice(random):
    """Tight groups at the crossings of a few values in each of two or three columns. Its rows are clean cuts too."""
    sides = random.integers(2, 7, 2) if random.random() < 0.7 else random.integers(2, 4, 3)
    centres = np.array(list(np.ndindex(*sides))) * random.uniform(7, 30, len(sides))
    truth = np.repeat(np.arange(len(centres)), int(6 * 15 ** random.random()))
    values = centres[truth] + unit_noise(random, (len(truth), len(sides)))
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def wide(random):
    """Groups that differ a little in each of very many columns."""
    k = int(random.choice([3, 5, 8, 12, 20, 30, 36]))
    truth = random.choice(k, max(1500, 200 * k), p=random.dirichlet(np.full(k, 15)))
    columns = int(random.choice([40, 80, 150]))
    centres = random.normal(size=(k, columns)) * random.uniform(5, 9) / np.sqrt(2 * columns)
    return pd.DataFrame(centres[truth] + random.normal(size=(len(truth), columns))).add_prefix("x").assign(truth=truth)


def segments(random):
    """A few hundred customers in segments by two columns, with a third, such as age, that spreads unevenly in each."""
    cells = np.array([(x, y) for x in range(3) for y in range(3) if (x + y) % 2 == 0 or random.random() < 0.15])
    k = int(random.integers(3, len(cells) + 1))
    centres = random.permutation(cells)[:k] * random.uniform(2.8, 4.5)
    truth = _classes(random, k, most_rows=500)
    values = np.zeros((len(truth), 3))
    for group, centre in enumerate(centres):
        rows = np.flatnonzero(truth == group)
        for column in range(2):
            values[rows, column] = centre[column] + random.uniform(0.5, 1.4) * _noise_of_any_shape(random, len(rows))
        span = min(1, random.uniform(0.2, 1.6))
        shape = random.uniform(0.45, 1.3, 2) / span
        values[rows, 2] = random.uniform(0, 1 - span) + span * random.beta(*shape, len(rows))
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def repeated(random):
    """A few rows, each repeated many times. Sometimes one of them is most of a table of ordinary groups."""
    k = int(random.integers(3, 9))
    truth = _classes(random, k, most_rows=1000)
    centres = random.normal(0, 8, (k, random.integers(2, 6)))
    values = centres[truth]
    if random.random() < 0.4:
        values = np.vstack([values + random.normal(size=values.shape), np.zeros((4 * len(truth), centres.shape[1]))])
        truth = np.append(truth, np.full(4 * len(truth), k))
    return pd.DataFrame(values).add_prefix("x").assign(truth=truth)


def _group_count(random):
    return int(random.choice([2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 12, 14]))


def _classes(random, k, most_rows=10**3.6):
    rows = max(int(10 ** random.uniform(2.1, np.log10(most_rows))), 30 * k)
    shares = random.dirichlet(np.full(k, random.choice([2, 5, 50]))) + 0.2 / k
    return random.choice(k, rows, p=shares / shares.sum())


def _elliptic(random, truth, columns, separation):
    """(rows, columns), with the closest two centres about `separation` deviations apart."""
    k = truth.max() + 1
    layouts = random.normal(size=(random.choice([3, 30]), k, columns))
    centres = max(layouts, key=lambda layout: pdist(layout).min() / pdist(layout).mean())
    centres *= separation / pdist(centres).min()
    noise = unit_noise(random, (len(truth), columns))
    distortion = random.choice([0, 0.3, 0.6])
    for group in range(k):
        shape = np.eye(columns) + distortion * random.normal(size=(columns, columns)) / np.sqrt(columns)
        noise[truth == group] @= shape * np.exp(random.normal(0, distortion / 2)) / np.hypot(1, distortion)
    values = centres[truth] + noise
    if random.random() < 0.3:
        values @= np.eye(columns) + random.normal(size=(columns, columns)) / np.sqrt(columns) / 2
    return values


def unit_noise(random, shape):
    """Of unit variance: normal, flat, heavy-tailed or skewed."""
    draws = [
        random.normal(size=shape),
        random.uniform(-1, 1, shape) * np.sqrt(3),
        random.standard_t(5, shape) * np.sqrt(0.6),
        (random.gamma(3, size=shape) - 3) / np.sqrt(3),
    ]
    return draws[random.choice(4, p=[0.55, 0.15, 0.15, 0.15])]


def _noise_of_any_shape(random, rows):
    """Of unit variance, and from flat to peaked or with a long tail on one side."""
    shape = beta(*np.exp(random.uniform(-0.3, 1.8, 2)))
    return (shape.rvs(rows, random_state=random) - shape.mean()) / shape.std()


def _leaning_category(random, truth, levels, concentration):
    shares = random.dirichlet(np.full(levels, concentration), truth.max() + 1)
    codes = (random.random((len(truth), 1)) > shares.cumsum(axis=1)[truth]).sum(axis=1)
    return [f"level {code}" for code in codes]


def _with_nuisances(random, values, truth):
    rows, columns = values.shape
    if random.random() < 0.15:
        values = values.round()
    if random.random() < 0.15:
        values = np.exp(values / values.std(axis=0))
    if random.random() < 0.25:
        values = np.hstack([values, unit_noise(random, (rows, random.integers(1, columns + 3)))])
    if random.random() < 0.15:
        strays = random.random(rows) < 0.01
        values[strays] += 4 * values.std(axis=0) * random.normal(size=values[strays].shape)
    return with_gaps(random, pd.DataFrame(values).add_prefix("x")).assign(truth=truth)


def with_gaps(random, frame):
    if frame.shape[1] < 6 or random.random() > 0.25:
        return frame
    return frame.mask(random.random(frame.shape) < random.uniform(0.02, 0.45))
