"""The running service keeps to its contract and to its OpenAPI document."""

import os
import re
import sys

from tests.project.commands import output
from tests.servers import Stack


def test_the_contract(shared):
    assert "the contract holds" in output(sys.executable, shared / "checks/contract.py")


def test_schemathesis_finds_no_server_error_and_no_schema_violation(tmp_path, blobs):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with Stack(tmp_path, max_job_seconds=60, max_upload_bytes=10**6) as stack:
        dataset = stack.upload(blobs)
        job = stack.client.run(dataset, "cluster", algorithm={"name": "hierarchical"}, k=3)
        ids = {
            "dataset_id": dataset["id"],
            "job_id": job["id"],
            "clustering_id": job["result"]["candidates"][0]["clustering_id"],
        }
        (tmp_path / "schemathesis.toml").write_text(
            "[parameters]\n" + "".join(f'"path.{name}" = "{value}"\n' for name, value in ids.items())
        )
        options = [
            "--checks",
            checks,
            "--exclude-method",
            "DELETE",
            "--seed",
            "1",
            "--max-examples",
            os.environ.get("FUZZ_EXAMPLES", "15"),
        ]
        printed = output(
            "schemathesis",
            "run",
            f"{stack.url}/openapi.json",
            *options,
            "--phases",
            "examples,fuzzing",
            "--suppress-health-check",
            "all",
            cwd=tmp_path,
        )
    assert re.search(r"\d+ generated, \d+ passed", printed)
