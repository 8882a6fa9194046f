"""`check`."""

import json
from tempfile import TemporaryDirectory
from typing import Any

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.network import build_graphs
from cityrhythm.flows.preflight import open_study
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.ingest.account import PRIVATE
from cityrhythm.tasks.network.preflight import check_network, network_account
from cityrhythm.tasks.pools import serverless_pool
from cityrhythm.tasks.store import Store
from cityrhythm.tasks.study import load_study
from cityrhythm.tasks.watch.terminal import ShownRunner, say

_BAD_ROWS_SHOWN = 10


def check_study(path: str, as_json: bool) -> None:
    study = load_study(path)
    if study.network.sources and not study.sources:
        check_network(study)
        print("{}" if as_json else network_account(study))
    else:
        _check_data(path, as_json)


def _check_data(path: str, as_json: bool) -> None:
    study, _, inputs = open_study(path)
    with TemporaryDirectory(prefix="cityrhythm-") as scratch, serverless_pool(inputs) as pool:
        run = ShownRunner(Store(Folder(scratch)), pool)
        data = ingest(run, study)
        graphs = build_graphs(run, study, data)
        sources = data.read_json("summary.json")["input"]
        bad_rows = (data / PRIVATE).read_arrow("quarantine.parquet", ["file", "row", "reason"])[:_BAD_ROWS_SHOWN]
    for warning in graphs.warnings:
        say(f"Warning: {warning}", style="yellow")
    for row in bad_rows.to_pylist():
        say("{file}, row {row}: {reason}.".format_map(row))
    print(
        json.dumps(sources, indent=1) if as_json else "\n".join(map(_account, sources, sources.values(), strict=True))
    )


def _account(source: str, rows: dict[str, Any]) -> str:
    fates = ", ".join(f"{rows[fate]:,} {fate}" for fate in ("kept", "excluded", "repeated", "quarantined"))
    return f"{source}: {rows['read']:,} rows read: {fates}."
