"""The README, the docs and the examples say what is true, and their code runs."""

import re
import sys

import pytest

from scripts.generate import generated
from tests.project.commands import output
from tests.servers import program
from tests.support import ROOT


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text())


def test_generated_files_are_current():
    assert [path.name for path, content in generated().items() if path.read_text() != content] == [], (
        "Run `make generated`."
    )


def test_links_between_pages_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize(("page", "last"), [("README.md", "row,cluster"), ("docs/api.md", "famd_inertia")])
def test_the_curl_walk_throughs(embedded, workplace, page, last):
    program("curl")
    program("jq")
    script = "".join(block for block in blocks(page, "sh") if "make " not in block).replace(
        "http://127.0.0.1:8000", embedded.url
    )
    printed = output("bash", "-euc", script, cwd=workplace)
    assert last in printed
    assert "urn:rowkin" not in printed


@pytest.mark.parametrize(("page", "shown"), [("docs/tutorial.md", "Gentoo"), ("docs/library.md", "silhouette")])
def test_the_python_examples(embedded, workplace, page, shown):
    script = "".join(blocks(page, "python")).replace("http://127.0.0.1:8000", embedded.url)
    assert shown in output(sys.executable, "-c", script, cwd=workplace)


def test_the_rule_example_runs():
    assert "12 clusters" in output(sys.executable, ROOT / "examples/position_size_shape.py")
