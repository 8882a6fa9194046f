"""Running chains of steps that do not wait for each other."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context


def side_by_side[Result](*chains: Callable[[], Result]) -> list[Result]:
    """Run the chains at once, sharing the workers. The first failure is raised without waiting for the others."""
    threads = ThreadPoolExecutor(len(chains))
    futures = [threads.submit(copy_context().run, chain) for chain in chains]
    threads.shutdown(wait=False)
    for future in wait(futures, return_when=FIRST_EXCEPTION).done:
        future.result()
    return [future.result() for future in futures]
