"""A Prefect server of this command's own, on loopback. Nothing here imports Prefect, which reads its settings once."""

import os
import secrets
import subprocess
import sys
from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from cityrhythm.tasks.errors import SetupError
from cityrhythm.tasks.watch.terminal import showing

_QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
}
_STOP_SECONDS = 10


@contextmanager
def prefect_server(ui_port: int | None = None, host: str = "127.0.0.1") -> Generator[str]:
    """Point this process at a server and yield its address: the one in PREFECT_API_URL, or else one started here.

    With `ui_port` it has the UI and the scheduler. Without, it only records one command, behind a one-time password.
    """
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    if os.environ.get("PREFECT_API_URL"):
        _wait_until_healthy(os.environ["PREFECT_API_URL"])
        yield os.environ["PREFECT_API_URL"].rstrip("/").removesuffix("/api")
        return
    home = Path(os.environ.setdefault("PREFECT_HOME", str(Path.home() / ".cityrhythm"))).expanduser()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if ui_port is None:
        os.environ["PREFECT_SERVER_API_AUTH_STRING"] = f"cityrhythm:{secrets.token_hex()}"
    if password := os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        os.environ["PREFECT_API_AUTH_STRING"] = password
    log = home / "server.log"
    with _server_process(log, [] if ui_port is None else [host, str(ui_port)]) as address:
        os.environ["PREFECT_API_URL"] = f"{address}/api"
        with showing("Start Prefect"):
            import_module("cityrhythm.flows.pipeline")  # Takes seconds, which overlap with the server's own start.
            _wait_until_healthy(f"{address}/api", log)
        try:
            yield address
        finally:
            _send_what_is_queued()


@contextmanager
def _server_process(log: Path, arguments: list[str]) -> Generator[str]:
    command = [sys.executable, "-P", "-m", "cityrhythm.flows.server_process", *arguments]
    # In a session of its own, Ctrl-C does not reach the server before it has recorded the interrupted run.
    with (
        log.open("ab") as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        ) as server,
    ):
        assert server.stdin
        assert server.stdout
        try:
            answer = server.stdout.readline().strip()
            if not answer.startswith("http"):
                raise SetupError(answer or f"The Prefect server did not start. See {log}.")
            yield answer
        finally:
            server.stdin.close()
            try:
                server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired, KeyboardInterrupt:
                server.kill()


def _wait_until_healthy(api: str, log: Path | None = None) -> None:
    """A server of our own already listens, so the request waits for it."""
    from prefect import get_client

    with get_client(sync_client=True, httpx_settings={"timeout": 600 if log else 30}) as client:
        if error := client.api_healthcheck():
            advice = f"See {log}." if log else "Start it, or unset PREFECT_API_URL."
            raise SetupError(f"The Prefect server at {api} does not answer ({error!r}). {advice}")


def _send_what_is_queued() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(_STOP_SECONDS)
    EventsWorker.drain_all(_STOP_SECONDS)
