"""One command's hold on a results folder: what it may carry forward, and how it publishes."""

from collections.abc import Mapping
from dataclasses import dataclass

from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.results.assemble import write_report
from cityrhythm.tasks.results.lease import Lease
from cityrhythm.tasks.results.matches import match_refit
from cityrhythm.tasks.results.output import Output
from cityrhythm.tasks.results.runs import ANALYSES, Run
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored, key_of
from cityrhythm.tasks.study import Study


@dataclass(frozen=True)
class Session:
    study: Study
    output: Output
    run: Runner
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
