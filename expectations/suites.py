"""The rules as Great Expectations suites. The library takes seconds to import, so only workers load this module."""

import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

import great_expectations as gx
import numpy as np
import pandas as pd
from great_expectations.data_context import AbstractDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations import ExpectColumnValuesToBeBetween
from great_expectations.expectations.metadata_types import FailureSeverity

from cityrhythm.expectations.rules import RULES, UNKNOWN, Rule

# The library keeps its current context in a global.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def private_context() -> Generator[AbstractDataContext]:
    """A context in memory, which sends no analytics."""
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    with _ONE_AT_A_TIME:
        yield gx.get_context(project_config=config, mode="ephemeral")


def expectation(rule: Rule) -> ExpectColumnValuesToBeBetween:
    return ExpectColumnValuesToBeBetween(
        column=rule.fact,
        min_value=rule.least,
        max_value=rule.most,
        severity=FailureSeverity.WARNING if rule.warns else FailureSeverity.CRITICAL,
        description=f"{'Warn of' if rule.warns else 'Quarantine'}: {rule.reason}",
        meta={"reason": rule.reason},
    )


def validate(kind: str, facts: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's case, and a table of cases by `RULES[kind]` that is true where the case breaks the rule.

    Facts are booleans or 16-bit numbers. Rows that agree in every fact are one case, which the suite checks once.
    """
    n_rows = len(next(iter(facts.values())))
    key = np.zeros(n_rows, np.int64)
    for values in facts.values():
        if n_rows and (low := int(values.min())) != (high := int(values.max())):
            key *= high - low + 1
            key += values
    case, distinct = pd.factorize(key, sort=True)
    example = np.empty(len(distinct), np.int64)
    example[case] = np.arange(n_rows)
    cases = tuple((fact, tuple(values[example].tolist())) for fact, values in facts.items())
    return case, _check(kind, cases)


@lru_cache(maxsize=256)
def _check(kind: str, cases: Sequence[tuple[str, Sequence[int]]]) -> np.ndarray:
    table = pd.DataFrame(dict(cases), dtype=float).replace(UNKNOWN, np.nan)
    reasons = [rule.reason for rule in RULES[kind]]
    broken = np.zeros((len(table), len(reasons)), bool)
    with private_context() as context:
        suite = gx.ExpectationSuite(kind, [expectation(rule) for rule in RULES[kind] if rule.fact in table])
        asset = context.data_sources.add_pandas("source").add_dataframe_asset(kind)
        batch = asset.add_batch_definition_whole_dataframe("partition").get_batch({"dataframe": table})
        results = batch.validate(suite, result_format="COMPLETE").results
    for result in results:
        # A check that could not run, or a list cut short, must not pass for clean rows.
        cases_found = result.result.get("unexpected_index_list", [])
        if len(cases_found) != result.result.get("unexpected_count") or not result.expectation_config:
            raise RuntimeError(f"Great Expectations could not check the {kind}: {result.exception_info}")
        broken[cases_found, reasons.index(result.expectation_config.meta["reason"])] = True
    return broken
