"""Installing rowkin, starting it for the first time, and deploying it."""

import json
import os
import re
import shutil
import subprocess
import sys

from tests.project.commands import output
from tests.servers import ROWKIN, Stack, program
from tests.support import ROOT


def test_help_loads_none_of_the_heavy_libraries():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", ROWKIN, "--help"], capture_output=True, text=True, check=True
    ).stderr
    assert not re.search(r"numpy|pyarrow|sqlalchemy|fastapi|pydantic", imported)


def test_a_wheel_and_a_git_url_install_the_same_working_program(workplace):
    repository = workplace / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for step in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "test"],
    ):
        output(program("git"), *step, cwd=repository)
    output("uv", "build", "-q", "--wheel", "-o", workplace / "dist", cwd=repository)
    installed = []
    for name, requirement in (
        ("git", f"rowkin @ git+file://{repository}"),
        ("wheel", next((workplace / "dist").glob("*.whl"))),
    ):
        output("uv", "venv", "-q", "--python", sys.executable, workplace / name)
        output("uv", "pip", "install", "-q", "--python", workplace / name, "-c", ROOT / "constraints.txt", requirement)
        packages = next((workplace / name).glob("lib/*/site-packages"))
        installed.append(
            {
                path.relative_to(packages): path.read_bytes()
                for path in packages.glob("rowkin*/**/*.*")
                if "dist-info" not in str(path)
            }
        )
    assert installed[0] == installed[1]
    for compiled in (ROOT / "core").rglob("*.nbc"):  # They are keyed by their sources, and spare a minute of compiling.
        copy = packages / compiled.relative_to(ROOT / "core")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(compiled, copy)
    printed = output(workplace / "wheel/bin/rowkin", "run", ".venv/penguins.csv", "--out", "out", cwd=workplace)
    assert "clusters by" in printed
    assert "The rows fall into" in (workplace / "out/report.html").read_text()


def test_the_compose_file_is_valid_and_publishes_only_the_api_on_loopback():
    command = [
        program("docker-compose"),
        "--env-file",
        os.devnull,
        "-f",
        ROOT / "docker-compose.yml",
        "config",
        "--format",
        "json",
    ]
    assert subprocess.run(command, capture_output=True, env={}, check=False).returncode, (
        "It must not run without a password."
    )
    services = json.loads(output(*command, env={"POSTGRES_PASSWORD": "made-up"}))["services"]
    assert {name: [port["host_ip"] for port in one["ports"]] for name, one in services.items() if "ports" in one} == {
        "api": ["127.0.0.1"]
    }
    assert {name for name, one in services.items() if "healthcheck" in one} == {"api", "worker", "postgres", "redis"}
    for name in ("api", "worker", "migrate"):
        assert "Usage" in output(ROWKIN, *services[name]["command"], "--help")


def test_settings_in_the_env_file_reach_every_service(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    settings = {"ROWKIN_SLOTS": "3", "ROWKIN_BROKER_URL": "rediss://queue:6380/1", "AWS_REGION": "eu-west-1"}
    lines = [f"{name}={value}" for name, value in settings.items()]
    (tmp_path / ".env").write_text("\n".join(["POSTGRES_PASSWORD=made-up", *lines]))
    services = json.loads(output(program("docker-compose"), "config", "--format", "json", env={}, cwd=tmp_path))
    expected = settings | {"ROWKIN_DATABASE_URL": "postgresql://rowkin:made-up@postgres/rowkin"}
    for name in ("api", "worker", "migrate"):
        assert expected.items() <= services["services"][name]["environment"].items()
        assert services["services"][name]["read_only"]


def test_a_first_run_says_that_it_is_compiling(workplace):
    with Stack(workplace, env={"NUMBA_CACHE_DIR": str(workplace / "cache"), "ROWKIN_THREADS": "1"}) as stack:
        job = stack.client.submit(stack.upload("x\n1\n2\n8\n9\n"))
        assert any("compiling kernel" in data.get("stage", "") for _, data in stack.client.events(job))
