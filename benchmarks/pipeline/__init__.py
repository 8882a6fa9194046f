"""The commands, end to end: small inputs, MiBici, and a year at the papers' size."""

import shutil
import subprocess
import sys
import timeit
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import REAL_DATA, Figure
from benchmarks.pipeline.commands import PAPERS_SIZE, analyses_seconds, phases, simulated_study, size_of, timed
from tests.command import BIN, ROOT
from tests.flows.servers import dask_cluster

BARE_TYPER = "import typer; app = typer.Typer(rich_markup_mode=None); app.command('a')(lambda: None); app()"


def run() -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        env = {"PREFECT_HOME": str(folder / "prefect"), "NUMBA_CACHE_DIR": str(folder / "numba")}
        yield _help()
        yield from _demo(folder, env)
        with dask_cluster(folder, {"first": {}, "second": {}}, env, threads=1) as (scheduler, _):
            yield from _mibici(folder / "mibici", env, scheduler)
            yield from _paper_size(folder / "paper", env, scheduler)


def _help() -> Figure:
    def quickest(*command: object) -> float:
        call = [*map(str, command), "--help"]
        return min(timeit.repeat(lambda: subprocess.run(call, capture_output=True, check=True), number=1, repeat=15))

    ours, bare = quickest(BIN / "cityrhythm"), quickest(sys.executable, "-c", BARE_TYPER)
    return Figure("`--help`", "", ours, "a bare Typer program", bare, target="within 20%", met=ours < 1.2 * bare)


def _demo(folder: Path, env: dict[str, str]) -> Iterator[Figure]:
    first, warm, again = (timed("demo", "--out", folder / name, env=env) for name in ("first", "demo", "demo"))
    size = size_of(folder / "demo")
    yield Figure("`demo`, first ever: compiles, and sets Prefect up", size, first.seconds, peak_mb=first.peak_mb)
    yield Figure(
        "`demo`",
        size,
        warm.seconds,
        quality=phases(warm.value),
        peak_mb=warm.peak_mb,
        target="about a minute (75 s)",
        met=warm.seconds <= 75,
    )
    yield Figure("`demo` again, with nothing changed", size, again.seconds, peak_mb=again.peak_mb)


def _mibici(folder: Path, env: dict[str, str], scheduler: str) -> Iterator[Figure]:
    folder.mkdir()
    (folder / "data").symlink_to(REAL_DATA)
    study = shutil.copy(ROOT / "deployments" / "studies" / "mibici.toml", folder)
    months = sorted((folder / "data" / "mibici").rglob("*.csv.gz"))
    pd.read_csv(months[-1], dtype=str).drop(columns="Destino_Id").to_csv(folder / "open.csv", index=False)
    commands = {
        "`init`": ("init", *months, "--study", folder / "drafted.toml"),
        "`check`": ("check", study),
        "`run`": ("run", study),
        "`run --scheduler`, two workers": ("run", study, "--scheduler", scheduler, "--out", folder / "elsewhere"),
        "`predict` for December's trips": ("predict", study, folder / "open.csv"),
    }
    for case, arguments in commands.items():
        taken = timed(*arguments, env=env)
        parts = phases(taken.value) if arguments[0] == "run" else ""
        peak_mb = None if scheduler in arguments else taken.peak_mb  # The workers are not the command's children.
        yield Figure(case, "MiBici", taken.seconds, quality=parts, peak_mb=peak_mb)


def _paper_size(folder: Path, env: dict[str, str], scheduler: str) -> Iterator[Figure]:
    study = simulated_study(folder, **PAPERS_SIZE)
    last_day = _set_last_day_aside(folder)
    full = timed("run", study, "--workers", 2, env=env)
    size = size_of(folder / "results")
    yield Figure(
        "`run` at the papers' size",
        size,
        full.seconds,
        quality=phases(full.value),
        peak_mb=full.peak_mb,
        target="about 5 minutes (330 s), 4 GB",
        met=full.seconds <= 330 and full.peak_mb <= 4000,
    )

    idle = timed("update", study, "--scheduler", scheduler, env=env).seconds
    arrived = last_day.rename(folder / "trips" / last_day.name)
    update = timed("update", study, "--scheduler", scheduler, env=env).seconds
    arrived.unlink()
    yield Figure(
        "A day's `update` on a standing cluster",
        size,
        update - idle,
        "the full run",
        full.seconds - idle,
        f"both less the {idle:.0f} s that an update with nothing new takes",
        target="10×",
        met=full.seconds - idle >= 10 * (update - idle),
    )

    plain = timed("-m", "benchmarks.pipeline.plain", study, folder / "plain", program="python", env=env, cwd=ROOT)
    added = full.seconds / plain.seconds - 1
    peer = "the same steps on plain processes"
    yield Figure(
        "Prefect and Dask",
        size,
        full.seconds,
        peer,
        plain.seconds,
        f"they add {added:.0%}",
        target="under 15%",
        met=added < 0.15,
    )

    two = analyses_seconds(full.value)
    one = analyses_seconds(timed("run", study, "--workers", 1, "--out", folder / "alone", env=env).value)
    yield Figure("The grids on two workers", size, two, "one worker", one, target="1.7×", met=one >= 1.7 * two)


def _set_last_day_aside(folder: Path) -> Path:
    december = max((folder / "trips").iterdir())
    trips = pd.read_csv(december, dtype=str)
    is_last = trips["entry_time"].str[:10] == trips["entry_time"].max()[:10]
    trips[~is_last].to_csv(december, index=False)
    trips[is_last].to_csv(folder / "last-day.csv", index=False)
    return folder / "last-day.csv"
