"""Clients that other tools generate from the OpenAPI document."""

import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator

from tests.project.commands import ENV, output
from tests.servers import program
from tests.support import ROOT

DOCUMENT = ROOT / "openapi/openapi.json"
PROGRAMS = Path(__file__).with_name("clients")
GENERATOR = files("openapi_generator_cli") / "openapi-generator.jar"
PRINTED = ["groups 3", "largest 40", "merges 89", "lines 91", "cluster 1", "status 404"]
"""By the programs in Go and Java, for the fixture `table`."""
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


def test_the_document_is_valid_openapi_3_1():
    assert [error.message for error in OpenAPIV31SpecValidator(json.loads(DOCUMENT.read_text())).iter_errors()] == []


@pytest.fixture
def table(tmp_path):
    """Groups of 40, 30 and 20 rows, around (0, 0), (100, 0) and (0, 100)."""
    centres = np.repeat([[0, 0], [100, 0], [0, 100]], [40, 30, 20], axis=0)
    np.savetxt(tmp_path / "t.csv", np.random.default_rng(0).normal(centres), delimiter=",", header="x,y", comments="")
    return tmp_path / "t.csv"


def generate(*options):
    only_code = "apis,models,supportingFiles,apiDocs=false,modelDocs=false,apiTests=false,modelTests=false"
    java = [program("java"), "-XX:TieredStopAtLevel=1", "-jar", GENERATOR]
    output(*java, "generate", "-i", DOCUMENT, "--global-property", only_code, *options)


def from_debian(path):
    if not Path(path).exists():
        pytest.skip(f"{path} is not installed")
    return path


@pytest.mark.slow
def test_a_generated_go_client_drives_the_api(embedded, tmp_path, table):
    libraries = from_debian("/usr/share/gocode/src/gopkg.in/validator.v2").partition("/src/")[0]
    generate("-g", "go", "--package-name", "rowkin", "-o", tmp_path / "src/rowkin")
    offline = {"GO111MODULE": "off", "GOTOOLCHAIN": "local", "GOPATH": f"{tmp_path}:{libraries}", "CGO_ENABLED": "0"}
    printed = output(program("go"), "run", PROGRAMS / "main.go", embedded.url, "none", table, env=ENV | offline)
    assert printed.splitlines() == PRINTED


@pytest.mark.slow
def test_a_generated_java_client_drives_the_api(embedded, tmp_path, table):
    # The generator's own archive holds Jackson, which the client needs too.
    libraries = f"{GENERATOR}:{from_debian('/usr/share/java/geronimo-annotation-1.3-spec.jar')}:{tmp_path}"
    generate("-g", "java", "--library", "native", "-p", "openApiNullable=false", "-o", tmp_path)
    sources = [PROGRAMS / "Main.java", *tmp_path.glob("src/main/**/*.java")]
    output(program("javac"), "-proc:none", "-cp", libraries, "-d", tmp_path, *sources)
    assert output(program("java"), "-cp", libraries, "Main", embedded.url, table).splitlines() == PRINTED


def test_a_generated_python_client_drives_the_api(embedded, workplace):
    output(
        "openapi-python-client",
        "generate",
        "--path",
        DOCUMENT,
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
        "typescript@5",  # The latest that openapi-typescript takes.
    )
    output(
        tmp_path / "node_modules/.bin/openapi-typescript",
        DOCUMENT,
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
