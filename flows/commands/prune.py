"""`prune`."""

from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.results.output import Output
from cityrhythm.tasks.results.runs import open_run
from cityrhythm.tasks.study import load_study
from cityrhythm.tasks.watch.terminal import say


def prune_results(path: str, out: str | None, keep: int) -> None:
    output = Output.beside(load_study(path).root, out)
    open_run(output.folder.url)
    with hold_lease(output.leases):
        runs, steps = output.prune(keep)
    say(f"Removed {runs} runs and {steps} stored steps from {output.folder.url}.")
