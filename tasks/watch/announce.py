"""What a finished run shows in the Prefect UI, and the events that automations can act on."""

import base64
import re
from typing import Any

import pandas as pd
from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.events import emit_event

from cityrhythm.tasks.report import findings, key_charts
from cityrhythm.tasks.results.runs import Run

_MOST_ROWS = 300
_TABLES = {
    "seasons/curves": "Sparse NMF grid",
    "seasons/outlier_days": "Outlier days",
    "topics/grid": "TensorLDA grid",
    "segments/sweep": "DPMM resolution sweep",
    "matches": "Matches with the last run",
}


def publish_artifacts(run: Run, study_name: str) -> None:
    """Public results only: nothing under private/ reaches Prefect."""

    def add(title: str, markdown: str) -> None:
        create_markdown_artifact(markdown, key=slug(study_name, title), description=title)

    add("Findings", _bullets([*findings(run.folder), f"Report: {run.report}"]))
    sources = pd.DataFrame.from_dict(run.summary["input"], orient="index").rename_axis("source").reset_index()
    reasons = [
        f"{source}: {n_rows:,} {fate}: {reason}"
        for source, rows in run.summary["input"].items()
        for fate, counts in rows["reasons"].items()
        for reason, n_rows in counts.items()
    ]
    add("Data quality", f"{_table(sources.drop(columns='reasons'))}\n\n{_bullets(reasons + run.summary['warnings'])}")
    chosen = pd.json_normalize({name: run.summary[name] for name in run.analyses}).T.reset_index()
    chosen.columns = pd.Index(["setting or score", "value"])
    add("Chosen settings", _table(chosen[[not isinstance(value, list) or len(value) < 5 for value in chosen["value"]]]))
    for name in (name for name in _TABLES if name in run.tables):
        add(_TABLES[name], _table(run.table(name)))
    for title, svg in key_charts(run.folder).items():
        image = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        create_image_artifact(image, key=slug(study_name, title), description=title)


def emit_findings(run: Run, study_name: str) -> None:
    if days := run.summary.get("seasons", {}).get("new_outlier_days"):
        emit("outlier-days.found", study_name, {"days": days, "report": run.report})
    for analysis in run.analyses:
        drift = run.summary[analysis].get("drift") or {}
        if drift.get("refit_due"):
            emit("drift.detected", study_name, {"analysis": analysis, **drift, "report": run.report})


def emit(event: str, study_name: str, payload: dict[str, Any]) -> None:
    resource = {"prefect.resource.id": f"cityrhythm.study.{slug(study_name)}", "prefect.resource.name": study_name}
    emit_event(f"cityrhythm.{event}", resource=resource, payload=payload)


def as_text(value: object) -> str:
    """Markdown that shows a value as it is, whatever a station is called."""
    if pd.isna(value) is True:
        return ""
    text = f"{value:,.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)
    return re.sub(r"[\\`*_\[\]<>|#&!~:@]", r"\\\g<0>", " ".join(text.removesuffix(" 00:00:00").split()))


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {as_text(line)}" for line in lines)


def _table(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.head(_MOST_ROWS).itertuples(index=False)]
    more = f"\n\nThe first {_MOST_ROWS} of {len(table):,} rows." if len(table) > _MOST_ROWS else ""
    return "\n".join(f"| {' | '.join(map(as_text, row))} |" for row in rows) + more


def slug(*words: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", " ".join(words).lower())) or "study"
