"""The tables that the chooser learns from: public ones with known classes, and generated ones."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from rowkin.jobs.generate import baskets, big_blobs, catbird, catbird_sizes, mixed_blobs
from rowkin.specs.jobs import DEFAULT_MAX_K
from training import curves, lifelike, planted

SEED = 0
SUITE_WEIGHTS = {"corpus": 1, "labelled": 1, "shapes": 1, "categorical": 0.6}
WIDE_RANGE_SHARE = 0.1
"""Of the generated tables with few groups, this many are searched up to a large k all the same."""
RELATIVES = {
    "seed images": ("date_fruit", "pumpkin_seeds", "raisin", "rice_"),
    "splice": ("keel_splice", "dna_splice"),
    "spam": ("spambase", "r_spam7"),
    "votes": ("votes", "voting"),
    "cars": ("mpg", "cars93", "r_auto", "keel_automobile"),
    "bodies": ("ais", "r_bdims", "r_davis", "r_survey"),
    "chameleon": ("other_chameleon",),
    "s sets": ("sipu_s1", "sipu_s2", "sipu_s3", "sipu_s4"),
    "path-based": ("sipu_pathbased", "sipu_spiral"),
    "mk": ("wut_mk",),
    "x": ("wut_x",),
    "z": ("wut_z",),
}
"""The beginnings of the names of tables that share a source or a subject. They are held out together."""


@dataclass(frozen=True)
class LabelledTable:
    suite: str
    name: str
    family: str
    """Tables of one family are in one fold."""
    frame: pd.DataFrame
    """With the classes in `truth`."""
    kinds: dict = field(default_factory=dict)
    best_known_ari: float | None = None
    weight: float = 1.0
    """How much it counts in training."""
    most_k: int = DEFAULT_MAX_K
    """The top of the range that is searched."""

    @property
    def k(self):
        return self.frame["truth"].nunique()


def public_tables(suite):
    """Of one of the folders in `SUITE_WEIGHTS`."""
    for name, about in json.loads((DATA / suite / "manifest.json").read_text()).items():
        [path] = (DATA / suite).glob(f"{name}.csv*")
        if suite == "categorical":
            frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        else:
            frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        family = next((family for family, starts in RELATIVES.items() if name.startswith(starts)), name)
        kinds = dict.fromkeys(about.get("categorical", []), "categorical")
        yield LabelledTable(suite, name, family, frame, kinds, about.get("best_known_ari"), SUITE_WEIGHTS[suite])


def _catbird(random):
    columns = int(random.choice([30, 30, 50, 100]))
    sizes = catbird_sizes(int(random.integers(2, 9)), balanced=random.random() < 0.5)
    rates = {"lam": random.uniform(0.75, 0.9), "eps": random.uniform(0.1, 0.25)}
    return catbird(sizes, columns, 2 * columns // 3, seed=_seed(random), **rates).to_pandas()


def _mixed_blobs(random):
    numbers, categories = random.integers(3, random.choice([8, 16]), 2).tolist()
    k = int(random.integers(2, 13))
    rows = int(random.integers(300, 1200))
    return mixed_blobs(rows, k, numbers, categories, 3, random.uniform(0.07, 0.15), _seed(random)).to_pandas()


def _big_blobs(random):
    batches = big_blobs(5000, int(random.integers(2, 15)), int(random.integers(6, 25)), seed=_seed(random))
    return pd.concat([batch.to_pandas() for batch in batches])


def _baskets(random):
    shape = {"items": int(random.choice([100, 1000])), "length": int(random.integers(5, 15))}
    k = int(random.integers(2, 10))
    return baskets(2000, k, noise=random.uniform(0.1, 0.4), seed=_seed(random), **shape).to_pandas()


def _seed(random):
    return int(random.integers(2**31, 2**32))


class Generator(NamedTuple):
    generate: Callable
    count: int
    weight: float = 0.25


GENERATORS = {
    "gaussians": Generator(planted.gaussians, 120),
    "mixed": Generator(planted.mixed, 40),
    "crossed": Generator(planted.crossed, 80, weight=0.4),
    "allometric": Generator(planted.allometric, 20),
    "grid": Generator(planted.grid, 120),
    "latent classes": Generator(planted.latent_classes, 40),
    "spending": Generator(planted.spending, 20),
    "rare": Generator(planted.rare, 25),
    "many": Generator(planted.many, 120),
    "wide": Generator(planted.wide, 50),
    "nested": Generator(curves.nested, 160, weight=0.4),
    "scattered": Generator(curves.scattered, 140),
    "catbird": Generator(_catbird, 160, weight=0.4),
    "mixed blobs": Generator(_mixed_blobs, 160, weight=0.4),
    "big blobs": Generator(_big_blobs, 10),
    "baskets": Generator(_baskets, 12),
    "measurements": Generator(lifelike.measurements, 750),
    "counts": Generator(lifelike.counts, 200),
    "records": Generator(lifelike.records, 550),
    "one population": Generator(lifelike.one_population, 240),
    "segments": Generator(planted.segments, 320, weight=1.6),
    "repeated": Generator(planted.repeated, 60),
    "lattice": Generator(planted.lattice, 40),
}


def generated_tables(seed):
    for place, (kind, generator) in enumerate(GENERATORS.items()):
        for number in range(generator.count):
            random = np.random.default_rng([seed, place, number])
            frame = generator.generate(random)
            name = f"{kind} {number}"
            most_k = _most_k(frame["truth"].nunique(), random)
            yield LabelledTable("generated", name, name, frame, weight=generator.weight, most_k=most_k)


def _most_k(k, random):
    """Half the tables with many groups keep the default range, which grows only if the search sees their elbow."""
    if random.random() > (0.5 if k > DEFAULT_MAX_K else WIDE_RANGE_SHARE):
        return DEFAULT_MAX_K
    return int(max(k, DEFAULT_MAX_K) * random.uniform(1.05, 2.5))


def training_tables():
    for suite in SUITE_WEIGHTS:
        yield from public_tables(suite)
    yield from generated_tables(SEED)
