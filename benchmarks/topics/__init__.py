"""TensorLDA beside flattened LDA and tensor decompositions, the graphs' effect, and destination accuracy.

Every model runs on one thread.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure
from benchmarks.topics import fit, quality, scale
from benchmarks.topics.peers import fit_tomotopy
from cityrhythm.models.simulator import simulate_city
from cityrhythm.tasks.pools import use_one_thread


def run() -> Iterator[Figure]:
    use_one_thread()
    city = fit.Split.of(simulate_city(50_000, 98).trips(), "simulated")
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as other_core:
        # This fit takes as long as all the rest, and only its perplexity is compared.
        largest = other_core.submit(fit_tomotopy, city.training, city.heldout, 400)
        mibici = quality.Fitted.of(Path(scratch))
        yield from quality.figures(mibici)
        real = fit.Split.of(mibici.trips, "MiBici")
        yield from fit.against_lda(real, lambda: fit_tomotopy(real.training, real.heldout, 400), peer_passes=5)
        yield fit.online_against_batch(city)
        yield from scale.figures(Path(scratch))
        yield from fit.against_lda(city, largest.result, peer_passes=1)
