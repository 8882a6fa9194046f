"""The Prefect server's process. It prints its address, and ends when its stdin closes, so it never outlives its parent.

Run with HOST and PORT for the UI and scheduler, or with nothing to record one command.
"""

import ipaddress
import os
import socket
import sys
import threading
import time
from pathlib import Path

_PROMPT_RECORDING = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_READ_BATCH_SIZE": "100",
    # Prefect rounds this one down to whole seconds, and at 0 its loop takes a whole core.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_READ_BATCH_SIZE": "100",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.25",
}
_STOP_SECONDS = 8


def serve(listener: socket.socket, address: str, with_ui: bool) -> None:
    home = Path(os.environ["PREFECT_HOME"]).expanduser()
    defaults = {
        **_PROMPT_RECORDING,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(with_ui),
    }
    os.environ.update({**defaults, **os.environ, "PREFECT_API_URL": f"{address}/api"})
    os.environ.update(PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false", PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="ERROR")
    parent_gone = threading.Event()
    threading.Thread(target=_watch_parent, args=(parent_gone,), daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    _migrate_once(home)
    app = create_app(ephemeral=not with_ui, final=True)
    if ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
        # A web page could otherwise reach the server through a name of its own that resolves to loopback.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", listener.getsockname()[0]])
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))

    def stop_with_parent() -> None:
        parent_gone.wait()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])


def _migrate_once(home: Path) -> None:
    """Prefect spends seconds on finding that there is nothing to migrate, and two migrations at once collide."""
    import anyio
    import prefect
    from filelock import FileLock
    from prefect.server.database.alembic_commands import alembic_upgrade

    marker = home / "migrated-by"
    with FileLock(home / "migration.lock"):
        if not ((home / "prefect.db").exists() and marker.exists() and marker.read_text() == prefect.__version__):
            anyio.run(anyio.to_thread.run_sync, lambda: alembic_upgrade())
            marker.write_text(prefect.__version__)


def _watch_parent(gone: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    gone.set()
    time.sleep(_STOP_SECONDS)
    os._exit(1)


def main(host: str = "127.0.0.1", port: str | None = None) -> None:
    try:
        listener = socket.create_server((host, int(port or 0)))
    except OSError as error:
        print(f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Choose another --port or --host.")
        return
    address = f"http://{host.replace('0.0.0.0', '127.0.0.1')}:{listener.getsockname()[1]}"
    print(address, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    serve(listener, address, with_ui=port is not None)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # Tearing down Prefect's modules takes a second that the user would wait for.
