"""Which signature, topic or segment of a refit corresponds to which of the run before."""

import pandas as pd

from cityrhythm.models.matching import match_rows
from cityrhythm.tasks.exports import write_csv
from cityrhythm.tasks.results.runs import Run
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored


@step("Match with the last run")
def match_refit(work: Work, refit: Stored, previous: Stored) -> None:
    new, old = Run(refit), Run(previous)
    pairs = []
    for analysis in (name for name in new.analyses if name in old.analyses):
        before = old.profiles(analysis)
        for kind, profiles in new.profiles(analysis).items():
            if kind in before:
                pairs += [(analysis, kind, *pair, old.id) for pair in _pair(profiles, before[kind])]
    columns = ["analysis", "kind", "number", "previous_number", "similarity", "previous_run"]
    matches = pd.DataFrame(pairs, columns=columns)
    work.out.write_table("matches.parquet", matches)
    write_csv(work.out, "matches.csv", matches)


def _pair(new: pd.DataFrame, old: pd.DataFrame) -> list[tuple[int, int, float]]:
    new, old = new.align(old, join="outer", axis=1)
    rows, partners, cosines = match_rows(new.fillna(0), old.fillna(0))
    return list(zip(new.index[rows], old.index[partners], cosines, strict=True))
