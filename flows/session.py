"""What surrounds the steps of a flow: the checks, the lease, the cluster, and publishing at the end."""

from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from datetime import datetime

from prefect import get_client
from prefect.context import FlowRunContext
from prefect.states import Completed, State

from cityrhythm.flows.preflight import open_study
from cityrhythm.tasks.cluster import dask_pool, remote_pool
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.pools import use_one_thread
from cityrhythm.tasks.results.assemble import write_report
from cityrhythm.tasks.results.lease import Lease, hold_lease
from cityrhythm.tasks.results.matches import match_refit
from cityrhythm.tasks.results.output import Output
from cityrhythm.tasks.results.runs import ANALYSES, Run
from cityrhythm.tasks.store import Stored, key_of
from cityrhythm.tasks.study import Study
from cityrhythm.tasks.watch.announce import emit, emit_findings, publish_artifacts
from cityrhythm.tasks.watch.backlog import SUPERSEDED, is_superseded, mark_crashed
from cityrhythm.tasks.watch.prefect_tasks import PrefectRunner, watched
from cityrhythm.tasks.watch.terminal import say

NOTHING_NEW = "Nothing has changed since the last run."


class _SupersededError(Exception):
    pass


@dataclass(frozen=True)
class Session:
    study: Study
    output: Output
    run: PrefectRunner
    lease: Lease

    def is_current(self, parent: Run, data: Stored, graphs: Stored) -> bool:
        return bool(parent.record["inputs"] == self._inputs_key(data, graphs))

    def can_carry_forward(self, parent: Run, analysis: str) -> bool:
        """A model fitted under other settings answers another question, so it is fitted again."""
        return analysis in parent.analyses and parent.summary["settings"][analysis] == self.study.settings_of(analysis)

    def publish(self, data: Stored, graphs: Stored, results: Mapping[str, Stored], parent: Run | None) -> Run:
        done = {name: results[name] for name in ANALYSES if name in results and not results[name].left_out}
        left_out = {
            name: results[name].left_out if name in results else "not asked for"
            for name in ANALYSES
            if name not in done
        }
        if not done:
            reasons = "; ".join(f"{name}: {left_out[name]}" for name in ANALYSES if name in results)
            raise StudyError(f"The data allows no analysis. {reasons}.")
        about = {
            "name": self.study.title,
            "kind": "update" if parent else "run",
            "parent": parent and parent.id,
            "seed": self.study.seed,
            "asked_for": sorted(results),
            "left_out": left_out,
            "settings": {name: self.study.settings_of(name) for name in done},
        }
        report = self.run(write_report, [data, graphs, *done.values()], about)
        previous = self.output.latest()
        if previous and report.key in previous.record["steps"] and all(map(previous.folder.exists, report.files())):
            return previous
        is_refit = previous and not (parent and all(self.can_carry_forward(parent, name) for name in done))
        parts = [report, self.run(match_refit, report, previous.as_input())] if previous and is_refit else [report]
        return self.output.publish(parts, {"inputs": self._inputs_key(data, graphs)}, self.lease)

    def _inputs_key(self, data: Stored, graphs: Stored) -> str:
        return key_of("inputs", (data, graphs, self.study.title, [self.study.settings_of(name) for name in ANALYSES]))


def in_session(
    plan: Callable[[Session], Run],
    path: str,
    out: str | None,
    scheduler: str | None,
    workers: int | None,
    keep: int | None,
) -> State:
    """Carry out a plan inside the running flow. The state's data is the folder of the run that now stands."""
    context = FlowRunContext.get()
    assert context
    assert context.flow_run
    flow_run, name = context.flow_run, path

    def step_aside() -> None:
        if is_superseded(flow_run):
            raise _SupersededError

    try:
        step_aside()
        study, output, inputs = open_study(path, out)
        name = study.title
        with get_client(sync_client=True) as client:
            client.set_flow_run_name(flow_run.id, f"{name}, {datetime.now():%Y-%m-%d %H:%M}")
        output.prepare()
        use_one_thread()
        with hold_lease(output.leases, str(flow_run.id), step_aside) as lease:
            mark_crashed(claim.flow_run for claim in lease.crashed if claim.flow_run)
            before = output.latest()
            pool = remote_pool(scheduler, output.private, inputs) if scheduler else dask_pool(workers)
            with watched(output.store, pool) as runner:
                result = plan(Session(study, output, runner, lease))
            if keep:
                output.prune(keep)
            if result == before:
                say(NOTHING_NEW)
                return Completed(name="Unchanged", message=NOTHING_NEW, data=result.folder.url)
            publish_artifacts(result, name)
            emit_findings(result, name)
            return Completed(message=result.report, data=result.folder.url)
    except _SupersededError:
        return Completed(name="Skipped", message=SUPERSEDED)
    except StudyError as error:
        emit("validation.failed", name, {"message": str(error)})
        raise


def side_by_side(analyses: Mapping[str, Callable[[], Stored]]) -> dict[str, Stored]:
    """Run the analyses at once, sharing the workers. The first failure is raised without waiting for the others."""
    threads = ThreadPoolExecutor(len(analyses))
    futures = {name: threads.submit(copy_context().run, analyse) for name, analyse in analyses.items()}
    threads.shutdown(wait=False)
    for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
        future.result()
    return {name: future.result() for name, future in futures.items()}
