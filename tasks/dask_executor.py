"""Handing jobs to a Dask cluster, so that a lost connection neither ends nor hangs a run."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future
from typing import Any, cast

import distributed
from tornado.platform.asyncio import BaseAsyncIOLoop


class DaskExecutor(Executor):
    """Dask's own executor never finishes a job whose connection breaks while the result is fetched."""

    def __init__(self, client: distributed.Client) -> None:
        self._client = client
        self._loop = cast(BaseAsyncIOLoop, client.loop).asyncio_loop

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        job = self._client.submit(function, *arguments, pure=False, **options)
        return asyncio.run_coroutine_threadsafe(_result_of(job), self._loop)


async def _result_of(job: distributed.Future) -> Any:
    try:
        return await job
    except CancelledError as reason:  # As a lost connection, so that the step is tried again.
        raise ConnectionError(f"The Dask scheduler dropped a job: {reason}") from None
    finally:
        job.release()
