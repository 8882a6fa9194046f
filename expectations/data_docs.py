"""Data Docs: a source's results over all its partitions, as a page that loads nothing from the internet."""

import re
from collections.abc import Mapping, Sequence

from great_expectations import __version__
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult, RunIdentifier
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView

from cityrhythm.expectations.rules import Rule
from cityrhythm.expectations.suites import expectation, private_context

_FROM_THE_INTERNET = re.compile(
    r"<script\b.*?</script>|<(link|img)\b[^>]*>|<style\b.*?</style>|<!--.*?-->|</?a\b[^>]*>", re.DOTALL
)
_STYLE = """<style>
body { font: 16px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
td, th { border-bottom: 1px solid #ddd; padding: .4rem; text-align: left; vertical-align: top }
h5, h6 { font-size: 1.1rem; margin: 1.5rem 0 0 }
th:first-child { width: 5rem }
.fa-check-circle::before { content: "\\2713"; color: #07a }
.fa-times::before { content: "\\2717"; color: #c40 }
nav, footer, button, .modal, .col-lg-2, [id$=-content-block-3] { display: none }
</style>"""


def render_results(source: str, rules: Sequence[Rule], n_checked: int, n_broken: Mapping[str, int]) -> str:
    """`n_broken` is by the rules' reasons. The page holds no value from any row."""
    with private_context():
        results = [_result(rule, n_checked, n_broken.get(rule.reason, 0)) for rule in rules]
        n_met = sum(bool(result.success) for result in results)
        whole = ExpectationSuiteValidationResult(
            success=n_met == len(results),
            results=results,
            suite_name=source,
            statistics={
                "evaluated_expectations": len(results),
                "successful_expectations": n_met,
                "unsuccessful_expectations": len(results) - n_met,
                "success_percent": 100 * n_met / len(results),
            },
            meta={
                "great_expectations_version": __version__,
                "expectation_suite_name": source,
                "run_id": RunIdentifier(run_name=source),
                "batch_spec": {"data_asset_name": source},
            },
        )
        page = DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(whole))
    return _FROM_THE_INTERNET.sub("", page).replace("</head>", f"{_STYLE}</head>")


def _result(rule: Rule, n_checked: int, n_broken: int) -> ExpectationValidationResult:
    percent = 100 * n_broken / max(n_checked, 1)
    return ExpectationValidationResult(
        success=not n_broken,
        expectation_config=expectation(rule).configuration,
        result={"element_count": n_checked, "unexpected_count": n_broken, "unexpected_percent": percent},
    )
