"""Clients that other tools generate from the OpenAPI document."""

import sys

from tests.project.commands import output
from tests.servers import program
from tests.support import ROOT

GENERATED_CLIENT = """
import io, sys
from rowkin_client import AuthenticatedClient
from rowkin_client.api.clusterings import assign_rows, download_labels, get_clustering
from rowkin_client.api.datasets import upload_dataset
from rowkin_client.api.jobs import submit_job
from rowkin_client.models import NewRows, SweepJob
from rowkin_client.types import File

client = AuthenticatedClient(sys.argv[1], token="none")
dataset = upload_dataset.sync(client=client, body=File(open(".venv/penguins.csv", "rb")))
job = submit_job.sync(client=client, body=SweepJob(kind="sweep", dataset_id=dataset.id), prefer="wait=60")
chosen = job.result.recommended.clustering_id
assert get_clustering.sync(chosen, client=client).k == job.result.recommended.k
first = download_labels.sync(chosen, client=client).splitlines()[1].split(",")[1]
row = dict(species="Adelie", island="Torgersen", bill_length_mm=39.1, bill_depth_mm=18.7, flipper_length_mm=181)
rows = NewRows.from_dict({"rows": [row | dict(body_mass_g=3750, sex="male", year=2007)]})
print(assign_rows.sync(chosen, client=client, body=rows).assignments[0].cluster == int(first))
"""


def test_a_generated_python_client_drives_the_api(embedded, workplace):
    output(
        "openapi-python-client",
        "generate",
        "--path",
        ROOT / "openapi/openapi.json",
        "--meta",
        "none",
        "--fail-on-warning",
        cwd=workplace,
    )
    assert output(sys.executable, "-c", GENERATED_CLIENT, embedded.url, cwd=workplace).strip() == "True"


def test_the_generated_typescript_types_check(tmp_path):
    output(
        program("npm"),
        "install",
        "--silent",
        "--no-audit",
        "--prefix",
        tmp_path,
        "openapi-typescript@7",
        "typescript@5",
    )
    output(
        tmp_path / "node_modules/.bin/openapi-typescript",
        ROOT / "openapi/openapi.json",
        "--default-non-nullable=false",
        "-o",
        tmp_path / "api.ts",
    )
    (tmp_path / "use.ts").write_text(
        'import type { components } from "./api";\n'
        'type SweepJob = components["schemas"]["SweepJob"];\n'
        'export const job: SweepJob = { kind: "sweep", dataset_id: "ds", algorithms: [{ name: "rock" }] };\n'
        "// @ts-expect-error: there is no such algorithm.\n"
        'job.algorithms = [{ name: "roc" }];\n'
    )
    assert output(tmp_path / "node_modules/.bin/tsc", "--noEmit", "--strict", "use.ts", cwd=tmp_path) == ""
