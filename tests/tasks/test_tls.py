import asyncio
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from distributed import Security
from tornado.iostream import SSLIOStream, StreamClosedError

from cityrhythm.tasks.tls import isolate_tls_failures


def tls_pair(stack, security):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as other:
        near, far = socket.create_connection(listener.getsockname()), listener.accept()[0]
        served = other.submit(security.get_listen_args("scheduler")["ssl_context"].wrap_socket, far, server_side=True)
        near = security.get_connection_args("worker")["ssl_context"].wrap_socket(near)
        return stack.enter_context(served.result()), stack.enter_context(near)


def test_a_dead_tls_connection_spares_the_others():
    async def write_until_closed(connection):
        stream = SSLIOStream(connection)
        while True:
            await stream.write(b"job")

    isolate_tls_failures()
    security = Security.temporary()
    with ExitStack() as stack:
        (doomed, lost_worker), (healthy, _) = tls_pair(stack, security), tls_pair(stack, security)
        lost_worker.close()
        with pytest.raises(StreamClosedError):
            asyncio.run(write_until_closed(doomed))
        healthy.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            healthy.recv(1)
