"""`check`."""

import json
from tempfile import TemporaryDirectory
from typing import Any

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.preflight import open_study
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.pools import serverless_pool
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.watch.terminal import ShownRunner, say


def check_study(path: str, as_json: bool) -> None:
    study, _, inputs = open_study(path)
    with TemporaryDirectory(prefix="cityrhythm-") as scratch, serverless_pool(inputs) as pool:
        run = ShownRunner(Store(Folder(scratch)), pool)
        data = ingest(run, study)
        graphs = build_graphs(run, study, data)
        sources = data.read_json("summary.json")["input"]
    for warning in graphs.warnings:
        say(f"Warning: {warning}", style="yellow")
    print(json.dumps(sources, indent=1) if as_json else "\n".join(map(_account, sources, sources.values())))


def _account(source: str, rows: dict[str, Any]) -> str:
    fates = ", ".join(f"{rows[fate]:,} {fate}" for fate in ("kept", "excluded", "repeated", "quarantined"))
    return f"{source}: {rows['read']:,} rows read: {fates}."
