"""Loading the workers' libraries while Prefect starts, in one process that the local workers then fork from."""

import multiprocessing
from collections.abc import Generator
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker

import psutil

from cityrhythm.tasks.pools import use_one_thread


@contextmanager
def warming_workers() -> Generator[None]:
    if not (started := _start_fork_server()):
        yield
        return
    import dask

    try:
        with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
            yield
    finally:  # Left to itself, it would finish loading and outlive the command.
        for process in started:
            process.kill()


def _start_fork_server() -> set[psutil.Process]:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return set()
    use_one_thread()
    forkserver.set_forkserver_preload(["cityrhythm.flows.worker_libraries"])
    resource_tracker.ensure_running()
    others = set(psutil.Process().children())
    try:
        forkserver.ensure_running()
    except OSError:  # Its socket's path is too long if the temporary folder's is.
        return set()
    return set(psutil.Process().children()) - others
