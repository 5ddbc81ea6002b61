"""The example requests in the OpenAPI schema."""

from fastapi.openapi.models import Example

_DATASET = {"dataset_id": "ds_65798a1c0b2e4d1f09a7c3b52"}

JOBS = {
    "sweep": Example(summary="Find the groups", value={"kind": "sweep", **_DATASET}),
    "chosen sweep": Example(
        summary="Sweep chosen algorithms",
        value={
            "kind": "sweep",
            **_DATASET,
            "k": {"min": 2, "max": 10},
            "algorithms": [{"name": "kprototypes"}, {"name": "hierarchical", "linkage": "average"}],
            "indices": ["silhouette", {"name": "sledgeh", "threshold": 0.5}],
            "truth": "species",
            "features": {"exclude": ["year"], "weights": {"sex": 0.5}},
        },
    ),
    "cluster": Example(
        summary="One clustering", value={"kind": "cluster", **_DATASET, "algorithm": {"name": "kmodes"}, "k": 3}
    ),
    "validate": Example(summary="Score your own labels", value={"kind": "validate", **_DATASET, "labels": ["species"]}),
}
ROWS = {"rows": Example(summary="One row", value={"rows": [{"island": "Dream", "body_mass_g": 3700, "sex": None}]})}
