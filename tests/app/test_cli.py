"""What the command line says to options and settings that it cannot use."""

import os
import subprocess

import pytest

from rowkin_app.cli import _sweep_fields
from tests.servers import ROWKIN


def refusal(*arguments, **env):
    done = subprocess.run([ROWKIN, *arguments], env=os.environ | env, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize("k", ["2-5-8", "2,5", "-3", "2-", "", "2.5", "1_0"])
def test_a_k_that_is_no_number_or_range_is_refused(k):
    expected = f"rowkin: --k takes a number such as 3, or a range such as 2-8, and not {k!r}.\n"
    assert refusal("run", __file__, f"--k={k}") == expected


def test_k_is_a_number_or_a_range():
    ranges = [_sweep_fields("{}", k, None, None, None)["k"] for k in ("3", "2-8")]
    assert ranges == [{"min": 3, "max": 3}, {"min": 2, "max": 8}]


@pytest.mark.parametrize("spec", ["{seed: 1}", '[["seed", 1]]'])
def test_a_spec_must_be_an_object(spec):
    assert "--spec takes a JSON object" in refusal("run", __file__, "--spec", spec)


def test_a_setting_that_cannot_be_used_is_named():
    assert refusal("migrate", ROWKIN_LOG_LEVEL="loud").startswith("rowkin: ROWKIN_LOG_LEVEL: It must be")
    assert "Not a directory. Set ROWKIN_DATA_DIR" in refusal("migrate", ROWKIN_DATA_DIR=f"{__file__}/data")
