"""Converts model format 1, which release 0.1.0 wrote, to format 2.

Format 1 was that release's own objects: a list of arrays, encoders and dataclasses under their class and field names,
each referring to earlier ones. This module turns data into data, so it depends on no class that may yet change.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np

from rowkin.models.format.arrays import ArrayName, ArrayWriter

Json = dict[str, Any]
Arrays = dict[ArrayName, np.ndarray]


def converted(header: Json, arrays: Arrays) -> tuple[Json, Arrays]:
    """The header and the arrays in format 2, still to be validated."""
    converter = _Converter()
    predictors = [converter.predictor(fitted) for fitted in _objects(header, arrays)]
    return {"version": 2, "encoders": converter.encoders, "predictors": predictors}, converter.arrays


def _objects(header: Json, arrays: Arrays) -> Any:
    """The file's value, with each dataclass as a namespace of its fields and its `class_name`."""
    objects: list[Any] = []

    def resolve(part: Any) -> Any:
        match part:
            case {"object": place}:
                return objects[place]
            case {"dict": entries}:
                return {key: resolve(entry) for key, entry in entries.items()}
            case list():
                return [resolve(entry) for entry in part]
        return part

    for part in header["objects"]:
        if "array" in part:
            objects.append(arrays[part["array"]])
        elif "encoder" in part:
            objects.append(part["encoder"])
        else:
            objects.append(SimpleNamespace(class_name=part["class"], **resolve({"dict": part["fields"]})))
    return resolve(header["value"])


def _number(old: Json) -> Json:
    renamed = {"low": "minimum", "high": "maximum", "edges": "bin_edges"}
    return {renamed.get(field, field): value for field, value in old.items()}


def _category(old: Json) -> Json:
    return {"name": old["name"], "weight": old["weight"], "levels": old["levels"]}


class _Converter(ArrayWriter):
    """Each method takes an object of format 1 and returns its record in format 2."""

    def __init__(self) -> None:
        super().__init__()
        self.encoders: list[Json] = []
        self._encoder_places: dict[int, int] = {}

    def predictor(self, fitted: Any) -> Json:
        overview = fitted.overview
        return {
            "encoder": self.encoder(fitted.encoder),
            "model": self.model(fitted.model),
            # It ended with two entries that mapped dropped rows and outliers to themselves.
            "numbering": self.array(fitted.numbering[:-2]),
            "hierarchy": self.hierarchy(fitted.hierarchy) if fitted.hierarchy else None,
            "reference": {
                "rows": self.rows(overview.features),
                "dataset_rows": self.array(overview.rows),
                "is_whole": overview.is_whole,
                "distance": self.distance(overview.metric),
            },
            "reference_labels": self.array(fitted.overview_labels),
            "recipe": fitted.recipe,
            "weighted_sizes": [],
            "numbers_used": 0,
            "assigned": None,
        }

    def model(self, old: Any) -> Json:
        convert = {
            "Centres": self.centres,
            "FuzzyCentres": self.centres,
            "MixtureModel": self.mixture,
            "RadialModel": self.radial,
            "Vote": self.vote,
            "Neighbourhood": self.neighbourhood,
            "PretopologyModel": self.pretopology,
            "Viewed": self.viewed,
        }
        return convert[old.class_name](old)

    def view(self, old: Any) -> Json:
        convert = {"Famd": self.famd, "Embedding": self.embedding, "Preparation": self.preparation}
        return convert[old.class_name](old)

    def hierarchy(self, old: Any) -> Json:
        convert = {"Merges": self.dendrogram, "NestedSets": self.quasi_hierarchy}
        return convert[old.class_name](old)

    def encoder(self, old: Json) -> int:
        if id(old) not in self._encoder_places:
            self._encoder_places[id(old)] = len(self.encoders)
            self.encoders.append(
                {
                    "numbers": [_number(number) for number in old["numbers"]],
                    "directions": [],
                    "categories": [_category(one) for one in old["categories"] if not one["basket"]],
                    "baskets": [_category(one) for one in old["categories"] if one["basket"]],
                    "drops_gaps": old["drop_gaps"],
                    "weight_column": old["row_weights"],
                    "weight_factor": old["row_weight_factor"],
                    "table_order": [],
                }
            )
        return self._encoder_places[id(old)]

    def rows(self, old: Any) -> Json:
        return {
            "numbers": self.array(old.values),
            "codes": self.array(old.codes),
            "weights": self.array(old.weights),
            "basket_starts": self.array(old.basket_starts),
            "basket_items": self.array(old.basket_ids),
        }

    def distance(self, old: Any) -> Json:
        return {
            "name": old.distance,
            "famd": self.famd(old.famd) if old.famd else None,
            "mismatch": old.mismatch,
            "gaps_match": old.gaps_match,
        }

    def exemplars(self, old: Any) -> Json:
        return {"rows": self.rows(old.features), "distance": self.distance(old.metric)}

    def centres(self, old: Any) -> Json:
        """Clusters were columns, padded with infinite offsets. After the items came a cost for each number's gap."""
        k = np.flatnonzero(np.isfinite(old.offsets[0])).max(initial=0) + 1
        items = len(old.items) - len(old.means)
        return {
            "kind": "centres",
            "bins_numbers": old.binned,
            "means": self.array(old.means[:, :k].T),
            "item_costs": self.array(old.items[:items, :k].T),
            "offsets": self.array(old.offsets[0, :k]),
            "fuzzifier": getattr(old, "m", None),
        }

    def mixture(self, old: Any) -> Json:
        """The five kinds of sum stood side by side in one array."""
        family = old.family
        numbers = len(family.units)
        if family.covariance.endswith("diagonal"):
            widths = [1, numbers, numbers, numbers]
        else:
            widths = [1, 1, numbers, numbers * (numbers + 1) // 2]
        sizes, present, sums, products, item_counts = np.split(old.totals, np.cumsum(widths), axis=1)
        return {
            "kind": "mixture",
            "covariance": family.covariance,
            "medians": self.array(family.medians),
            "units": self.array(family.units),
            "least_variances": self.array(family.floors),
            "ordinal_thresholds": [self.array(cuts) for cuts in getattr(family, "cuts", [])],
            "sizes": self.array(sizes[:, 0]),
            "present": self.array(present),
            "sums": self.array(sums),
            "products": self.array(products),
            "item_counts": self.array(item_counts),
        }

    def radial(self, old: Any) -> Json:
        k = len(old.log_shares)
        return {
            "kind": "radial",
            "means": self.array(old.means[:, :k].T),
            "log_shares": self.array(old.log_shares),
            "radii": self.array(old.radii),
            "log_densities": self.array(old.log_densities),
        }

    def vote(self, old: Any) -> Json:
        return {"kind": "vote", "exemplars": self.exemplars(old.exemplars), "labels": self.array(old.labels)}

    def neighbourhood(self, old: Any) -> Json:
        rule = {"theta": old.theta, "f": old.f, "places_isolated_rows": old.places_strangers}
        return self.vote(old) | {"kind": "neighbourhood"} | rule

    def pretopology(self, old: Any) -> Json:
        rule = {"space": self.space(old.space), "closure_labels": self.array(old.reached)}
        return self.vote(old) | {"kind": "pretopology"} | rule

    def space(self, old: Any) -> Json:
        """A clause was a mask with a bit for each network."""
        places = range(len(old.networks))
        return {
            "rows": self.rows(old.features),
            "networks": [self.network(network) for network in old.networks],
            "clauses": [[place for place in places if mask >> place & 1] for mask in old.clauses],
            "seed_size": old.seed_size,
            "walk_seed": old.walk_seed,
            "attraction": old.attraction,
        }

    def network(self, old: Any) -> Json:
        return {
            "name": old.lens.name,
            "columns": old.lens.columns,
            "distance": self.distance(old.lens.metric),
            "threshold": old.threshold,
            "radius": old.radius,
            "neighbours": old.neighbours,
        }

    def viewed(self, old: Any) -> Json:
        return {"kind": "viewed", "view": self.view(old.view), "model": self.model(old.model)}

    def famd(self, old: Any) -> Json:
        return {
            "kind": "famd",
            "encoder": self.encoder(old.encoder),
            "axes": self.array(old.axes),
            "origin": self.array(old.origin),
            "eigenvalues": self.array(old.eigenvalues),
            "inertia": old.inertia,
        }

    def embedding(self, old: Any) -> Json:
        return {
            "kind": "embedding",
            "encoder": self.encoder(old.embedded.encoder),
            "exemplars": self.exemplars(old.exemplars),
            "coordinates": self.rows(old.embedded),
        }

    def preparation(self, old: Any) -> Json:
        return {
            "kind": "preparation",
            "encoder": self.encoder(old.encoder),
            "as_categories": old.as_categories,
            "asinh_origins": self.array(old.origins),
            "asinh_units": self.array(old.units),
            "merged_levels": {name: self.array(codes) for name, codes in old.merged_levels.items()},
            "outlier_centres": self.centres(old.rough) if old.rough else None,
            "outlier_distance": old.reach,
        }

    def dendrogram(self, old: Any) -> Json:
        return {
            "kind": "dendrogram",
            "dataset_rows": self.array(old.rows),
            "leaf_sizes": self.array(old.sizes),
            "pairs": self.array(old.pairs),
            "heights": self.array(old.heights),
            "height_measures": old.height,
        }

    def quasi_hierarchy(self, old: Any) -> Json:
        return {
            "kind": "quasi_hierarchy",
            "space_encoder": self.encoder(old.space.features.encoder),
            "space": self.space(old.space),
            "rows": self.rows(old.described),
            "dataset_rows": self.array(old.rows),
            "places": self.array(old.stands_for),
        }
