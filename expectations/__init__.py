"""The data rules, as Great Expectations suites."""
