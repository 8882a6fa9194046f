import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cityrhythm.expectations.data_docs import render_results
from cityrhythm.expectations.rules import RULES, UNKNOWN
from cityrhythm.expectations.suites import private_context, validate


def check_random_facts(kind, seed):
    random = np.random.default_rng(seed)
    choices = {"year": [UNKNOWN, 1970, 1971, 2099, 2100], "hours": [UNKNOWN, -1, 0, 23, 24], "sign": [-1, 0, 1]}
    facts = {rule.fact: random.choice(choices.get(rule.fact, [0, 1]), 2000).astype(np.int16) for rule in RULES[kind]}
    case, broken = validate(kind, facts)
    for number, rule in enumerate(RULES[kind]):
        values = facts[rule.fact]
        low, high = -np.inf if rule.least is None else rule.least, np.inf if rule.most is None else rule.most
        assert (broken[case, number] == ((values != UNKNOWN) & ((values < low) | (values > high)))).all()


@pytest.mark.parametrize("kind", RULES)
def test_each_row_gets_the_verdict_of_a_plain_comparison(kind):
    check_random_facts(kind, 0)


def test_threads_may_validate_at_once():
    with ThreadPoolExecutor(4) as threads:
        assert len(list(threads.map(check_random_facts, ["taps"] * 4, range(1, 5)))) == 4


def test_no_analytics_are_sent():
    with private_context() as context:
        assert context.config.analytics_enabled is False


def test_data_docs_give_counts_of_rows_and_load_nothing():
    page = render_results("trips", RULES["trips"], 2000, {"the origin is missing": 37})
    assert "the origin is missing" in page
    assert "37 unexpected values found" in re.sub(r"<[^>]*>", "", page)
    assert not re.search(r"<script|<link|<iframe|\bsrc=|url\(|@import", page)
