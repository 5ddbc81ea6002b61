import base64
import io

import numpy as np
import pytest
from PIL import Image

from rowkin.pipeline import run
from rowkin.specs.jobs import Explore
from tests.support import separate_blobs


@pytest.mark.parametrize(("seed", "columns"), [(0, 1), (5, 1), (0, 3), (5, 10)])
def test_hopkins_tells_clumps_from_an_even_spread(seed, columns):
    uniform = np.random.default_rng(seed).random((900, columns))
    even, clumped = (run(data, Explore()).result.exploration for data in (uniform, separate_blobs(4, 0)[0]))
    assert even.hopkins == pytest.approx(0.5, abs=0.1)
    assert clumped.hopkins > 0.75
    assert sum(clumped.famd_inertia) == pytest.approx(1)
    assert Image.open(io.BytesIO(base64.b64decode(clumped.ivat_image.split(",")[1]))).size == (300, 300)
