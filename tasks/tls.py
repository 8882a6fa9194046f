"""Keeps one closed TLS connection from breaking the others. Dask processes can preload this module.

CPython leaves a dead socket's error in OpenSSL's queue, and the thread's next read of any socket then fails with it.
A scheduler would drop healthy workers, and its client. See https://github.com/python/cpython/issues/148594.
"""

import ssl
from functools import cache

from tornado.iostream import SSLIOStream


@cache
def isolate_tls_failures() -> None:
    close, context = SSLIOStream.close_fd, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def close_and_clear(stream: SSLIOStream) -> None:
        close(stream)
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)  # Making a connection empties the queue.

    SSLIOStream.close_fd = close_and_clear  # type: ignore[method-assign, assignment]


def dask_setup(_server: object) -> None:
    isolate_tls_failures()
