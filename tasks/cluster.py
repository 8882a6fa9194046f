"""Dask clusters: a private one on loopback, or the user's own, checked before work starts."""

import logging
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from cityrhythm.tasks import tls
from cityrhythm.tasks.errors import SetupError
from cityrhythm.tasks.files import SourceFile
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.pools import ExecutorPool, default_workers
from cityrhythm.tasks.version import versions

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_SECONDS = 15
_FIRST_WORKER_SECONDS = 120

_LOCAL_CONFIG = {
    # Jobs are long and hold their arrays themselves, so Dask's profiler and warnings about pauses only add noise.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.limit": "1h",
    "distributed.scheduler.worker-ttl": None,
    # A crashed worker that is still restarting after this long is given up for good.
    "distributed.deploy.lost-worker-timeout": "24h",
    # Ctrl-C reaches every process of the terminal, and it is for the command to stop its workers.
    "distributed.worker.preload": ["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)", tls.__name__],
}


@contextmanager
def dask_pool(workers: int | None = None) -> Generator[ExecutorPool]:
    """A cluster of this run's own. Its certificates are made on the spot, so no other user can send it work."""

    def start(stack: ExitStack) -> Executor:
        import dask
        from distributed import Client, LocalCluster

        tls.isolate_tls_failures()
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        cluster = LocalCluster(
            n_workers=workers or default_workers(),
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=stack.enter_context(TemporaryDirectory(prefix="cityrhythm-")),
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        return _executor(stack.enter_context(Client(cluster, set_as_default=False)))

    with closing(ExecutorPool(start)) as pool:
        yield pool


@contextmanager
def remote_pool(address: str, storage: Folder, inputs: Sequence[SourceFile]) -> Generator[ExecutorPool]:
    """The cluster at `address`, once each worker has shown that it has this version, the inputs and the storage."""
    from distributed import Client

    tls.isolate_tls_failures()
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        hint = " For TLS, give Dask its certificates in its own configuration." if address.startswith("tls") else ""
        raise SetupError(f"Cannot connect to the Dask scheduler at {address}: {error}.{hint}") from None
    with client, closing(ExecutorPool(lambda _: _executor(client), required=versions())) as pool:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise SetupError(f"The Dask scheduler at {address} has no worker. Start one with `dask worker`.") from None
        _check_workers(client, storage, inputs)
        _prepare(client)
        yield pool


def _executor(client: Client) -> Executor:
    from cityrhythm.tasks.dask_executor import DaskExecutor

    return DaskExecutor(client)


def _prepare(client: Client) -> None:
    try:
        client.run_on_scheduler(tls.isolate_tls_failures)
    except ImportError:
        raise SetupError("The Dask scheduler cannot import cityrhythm. Install the same version there.") from None
    client.run(tls.isolate_tls_failures, on_error="ignore")


def _check_workers(client: Client, storage: Folder, inputs: Sequence[SourceFile]) -> None:
    probe = storage / f"probe-{uuid.uuid4().hex}"
    probe.write_json("asked", True)
    try:
        answers = client.run(_find_fault, versions(), probe, inputs, on_error="return")
    finally:
        probe.remove()
    names = {at: worker["name"] for at, worker in client.scheduler_info(n_workers=-1)["workers"].items()}
    faults = [
        f"Worker {names.get(at, '')} at {at} "
        + (fault if isinstance(fault, str) else f"cannot run cityrhythm: {fault!r}")
        for at, fault in sorted(answers.items())
        if fault
    ]
    if faults:
        raise SetupError("\n".join(faults))


def _find_fault(required: dict[str, str], probe: Folder, inputs: Sequence[SourceFile]) -> str | None:
    found = versions()
    if differences := [
        f"{name} {found.get(name)}, not {ours}" for name, ours in required.items() if found.get(name) != ours
    ]:
        return f"has the wrong version ({'; '.join(differences)}). Install the same versions there."
    advice = "Mount it at the same path, or give the worker its credentials."
    try:
        probe.read_json("asked")
        probe.write_json(uuid.uuid4().hex, True)
    except Exception as error:  # Each storage library has errors of its own.
        return f"cannot use the storage at {probe.url.rpartition('/')[0]} ({type(error).__name__}). {advice}"
    unseen = next((file for file in inputs if not file.folder.exists(file.filename)), None)
    return f"cannot see the input {unseen.folder.url}/{unseen.filename}. {advice}" if unseen else None
