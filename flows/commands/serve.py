"""`serve` and `ui`."""

import hashlib
import threading
from contextlib import suppress
from typing import Any

from cityrhythm.flows.preflight import check_choices, open_study
from cityrhythm.flows.server import prefect_server
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.watch.terminal import say

# One run at work, and one that waits for its lease or clears a backlog.
_RUNS_AT_ONCE = 2


def serve_ui(port: int, host: str) -> None:
    with suppress(KeyboardInterrupt), prefect_server(port, host) as address:
        _announce(address)
        threading.Event().wait()


def serve_study(
    path: str, crons: tuple[str, str | None], port: int, host: str, out: str | None, **choices: Any
) -> None:
    """`crons` holds the schedules of the update and of the full run.

    The lease keeps runs apart. A Prefect concurrency limit would too, but a crashed run would go on holding it.
    """
    check_choices(**choices)
    study, output, _ = open_study(path, out)
    with suppress(KeyboardInterrupt), prefect_server(port, host) as address:
        from prefect import Flow, serve
        from prefect.types.entrypoint import EntrypointType

        from cityrhythm.flows.pipeline import run_study, update_study
        from cityrhythm.tasks.watch.announce import slug

        # Two studies may share a name, but not a results folder.
        name = slug(study.title, hashlib.sha256(output.folder.url.encode()).hexdigest()[:6])
        flows: list[Flow] = [update_study, run_study]
        deployments: list[Any] = [
            flow.to_deployment(
                name=name,
                schedules=[_schedule(cron, study.timezone)] if cron else [],
                parameters={"study": study.url, "out": output.folder.url, **choices},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            for flow, cron in zip(flows, crons, strict=True)
        ]
        say(f'Updating {study.title} at "{crons[0]}" ({study.timezone}).')
        _announce(address)
        serve(*deployments, limit=_RUNS_AT_ONCE, print_starting_message=False)


def _announce(address: str) -> None:
    say("The Prefect UI is at the address below. Ctrl-C stops it.")
    print(address, flush=True)


def _schedule(cron: str, timezone: str) -> Any:
    from prefect.schedules import Cron

    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise StudyError(f'"{cron}" is not a cron schedule. Give five fields, such as "0 4 * * *" for 04:00.') from None
