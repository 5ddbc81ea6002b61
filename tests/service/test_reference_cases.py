"""ROCK and PretopoMD against R and the papers' authors' programs, through the API."""

import hashlib
import json

import pandas as pd
import pytest

from tests import reference

ROCK_SETTINGS = ("theta", "missing", "self_neighbour")
PRETOPOMD_SETTINGS = ("radius_coeff", "threshold_power", "closest_coeff", "square_length_coeff", "seed_size")


@pytest.mark.parametrize(
    "case",
    reference.figures("rock")["cases"],
    ids=lambda case: "-".join(str(case[name]) for name in ("table", *ROCK_SETTINGS)),
)
def test_rock(embedded, case):
    dataset = embedded.upload(reference.table(case["table"]).to_csv(index=False, na_rep="?"))
    names = [column["name"] for column in dataset["columns"][:-1]]
    algorithm = {"name": "rock", "leftovers": "keep"} | {name: case[name] for name in ROCK_SETTINGS}
    features = {"include": names, "kinds": dict.fromkeys(names, "categorical")}
    job = embedded.client.run(dataset, "cluster", algorithm=algorithm, k=case["k"], features=features, indices=[])
    assert job["result"]["candidates"][0]["sizes"] == case["sizes"]


def assert_pretopomd_gives_the_figures(service, table, case):
    networks = {
        f"n{place}": {"columns": one["columns"], "metric": one["metric"]}
        for place, one in enumerate(case["prenetworks"])
    }
    settings = {name: case[name] for name in PRETOPOMD_SETTINGS}
    rule = " OR ".join(" AND ".join(f"n{place}" for place in clause) for clause in case["dnf"])
    job = service.client.run(
        service.upload(table.dropna()),
        "cluster",
        algorithm={"name": "pretopomd", "networks": networks, "rule": rule, **settings},
        features={"scale": "none", "kinds": dict.fromkeys(networks["n1"]["columns"], "categorical")},
    )
    candidate = job["result"]["candidates"][0]
    for found, theirs in zip(candidate["details"]["networks"].values(), case["prenetworks"], strict=True):
        assert found == pytest.approx({"radius": theirs["radius"], "threshold": theirs["threshold"]}, rel=1e-9)

    path = f"/v1/clusterings/{candidate['clustering_id']}"
    hierarchy = service.http.get(f"{path}/hierarchy", params={"every_set": True, "members": True, "limit": 9999}).json()
    # The figures leave out the seeds themselves and the whole table.
    sets = sorted(one["rows"] for one in hierarchy["sets"] if case["seed_size"] < one["size"] < case["n"])
    assert len(sets) == case["n_sets"]
    assert hashlib.sha256(json.dumps(sets, separators=(",", ":")).encode()).hexdigest() == case["sets_sha256"]

    explanation = service.http.get(f"{path}/rows/7").json()
    assert [one["network"] for one in explanation["rule"]["networks"]] == list(networks)


@pytest.mark.parametrize("case", reference.figures("pretopomd")["cases"], ids=lambda case: case["name"])
def test_pretopomd(embedded, case):
    assert_pretopomd_gives_the_figures(embedded, reference.table(case["table"]), case)


@pytest.mark.parametrize("name", ["default_or", "default_and", "tight_and", "tight_and_seed4"])
def test_pretopomd_on_its_papers_base_case(embedded, shared, name):
    cases = json.loads((shared / "expected/mixed.json").read_text())["cases"]
    [case] = [one for one in cases if one["name"] == f"base/{name}"]
    assert_pretopomd_gives_the_figures(embedded, pd.read_csv(shared / "data" / case["data"]), case)
