from tests.command import cityrhythm

FIT = """
import numpy as np
from cityrhythm.models import SparseNMF
print(SparseNMF(6, random_state=0).fit(np.random.default_rng(0).poisson(5, (300, 40))).weights_.tobytes().hex())
"""


def test_the_run_that_compiles_gives_the_same_bits_as_those_that_load_the_cache(tmp_path):
    first, second = (cityrhythm("-c", FIT, program="python", env={"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2))
    assert any(tmp_path.rglob("*.nbc"))
    assert first.stdout == second.stdout
