"""The HTML report."""

from cityrhythm.tasks.report.page import findings, key_charts, render_report

__all__ = ["findings", "key_charts", "render_report"]
