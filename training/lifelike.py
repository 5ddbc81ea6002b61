"""Generated tables like those that people label: classes that overlap, seen through skewed, correlated columns."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from training.planted import unit_noise, with_gaps


def measurements(random):
    """Numbers, some of them skewed."""
    return _table(random, [_amount, _skewed], random.dirichlet([1, 1]))


def counts(random):
    """Skewed numbers that are often zero."""
    return _table(random, [_skewed, _often_zero], random.dirichlet([1, 3]))


def records(random):
    """Columns of every kind."""
    return _table(random, [_amount, _skewed, _often_zero, _rating, _category], random.dirichlet([2, 1, 0.5, 1, 3]))


def one_population(random):
    """No groups, but a leading trait such as a taste for spending. People would cut it into the high and the low."""
    rows = int(10 ** random.uniform(2.3, 3.4))
    count = int(random.choice([4, 6, 8, 10, 14, 25]))
    traits = random.normal(size=(rows, random.integers(2, 6)))
    loadings = random.normal(0, random.uniform(0.2, 0.6), (traits.shape[1], count))
    loadings[0] = random.normal(random.uniform(0.5, 1), 0.4, count)
    values = traits @ loadings + random.normal(0, random.uniform(0.4, 1.2), (rows, count))
    if random.random() < 0.4:  # Some people answer more extremely than others.
        values *= np.exp(random.normal(0, 0.3, (rows, 1)))
    values /= values.std(axis=0)
    kinds = [[_amount], [_skewed], [_skewed, _spending], [_spending], [_rating]][random.integers(5)]
    columns = {f"x{j}": random.choice(kinds)(random, column) for j, column in enumerate(values.T)}
    return pd.DataFrame(columns).assign(truth=traits[:, 0] > 0)


def _table(random, kinds, shares):
    k = int(random.choice([2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 9, 11]))
    sizes = random.dirichlet(np.full(k, random.choice([1, 3, 30]))) + 0.2 / k
    rows = max(int(10 ** random.uniform(1.8, 3.3)), 20 * k)
    truth = np.append(np.arange(k), random.choice(k, rows, p=sizes / sizes.sum()))
    traits = _traits(random, truth)
    if random.random() < 0.25:  # A small odd group, which makes a clean but useless cut.
        is_odd = random.random(len(truth)) < random.uniform(0.01, 0.04)
        traits[is_odd] = traits[is_odd] / 2 + random.normal(0, 6, traits.shape[1])
        truth = np.where(is_odd, truth.max() + 1, truth)
    count = int(random.choice([3, 4, 6, 8, 10, 14, 20, 30, 50]))
    loadings = random.normal(size=(traits.shape[1], count)) * random.gamma(1, size=(traits.shape[1], count))
    values = traits @ loadings
    values /= values.std(axis=0)
    errors = random.uniform(0.05, random.uniform(0.2, 1.2), count)
    errors = errors * np.exp(random.normal(0, random.uniform(0, 0.4), (truth.max() + 1, count)))
    values += unit_noise(random, values.shape) * errors[truth]
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    columns = {f"x{j}": random.choice(kinds, p=shares)(random, column) for j, column in enumerate(values.T)}
    return with_gaps(random, pd.DataFrame(columns)).assign(truth=truth)


def _traits(random, truth):
    """(rows, traits): what the columns measure. A class may have subgroups, and some traits ignore the classes."""
    k = truth.max() + 1
    telling = int(random.integers(1, min(k, 5) + 1))
    layouts = random.normal(size=(10, k, telling))
    centres = max(layouts, key=lambda layout: pdist(layout).min() / pdist(layout).mean())
    centres *= random.uniform(2, 5) / np.quantile(pdist(centres), 0.15)
    centres = np.hstack([centres, np.zeros((k, random.integers(1, 6)))])
    count = centres.shape[1]
    unlikeness = random.uniform(0, 0.6)
    shapes = np.eye(count) + unlikeness * random.normal(size=(k, count, count)) / np.sqrt(count)
    shapes *= np.exp(random.normal(0, unlikeness * 0.7, (k, 1, 1))) / np.hypot(1, unlikeness)
    traits = centres[truth] + np.einsum("ri,rij->rj", unit_noise(random, (len(truth), count)), shapes[truth])
    if random.random() < 0.4:
        subgroups = random.normal(0, random.uniform(0.3, 1), (k, 3, centres.shape[1]))
        traits += subgroups[truth, random.integers(3, size=len(truth))]
    if random.random() < 0.3:  # Such as sex, which splits every class.
        traits[:, -1] += random.uniform(2, 4) * (random.random(len(truth)) < random.uniform(0.15, 0.5))
    return traits


def _amount(_, values):
    return values


def _skewed(random, values):
    return np.exp(values * random.uniform(0.3, 1.3))


def _often_zero(random, values):
    amounts = _skewed(random, values)
    return np.maximum(amounts - np.quantile(amounts, random.uniform(0.2, 0.9)), 0)


def _spending(random, values):
    amounts = _skewed(random, values)
    return np.maximum(amounts - np.quantile(amounts, random.uniform(0, 0.3)), 0)


def _rating(random, values):
    return np.digitize(values, np.linspace(-1.2, 1.2, random.integers(2, 7)) + random.normal(0, 0.5))


def _category(random, values):
    cuts = np.sort(random.normal(0, 0.8, random.choice([1, 1, 1, 2, 3, 4])))
    return [f"level {code}" for code in np.digitize(values, cuts)]
