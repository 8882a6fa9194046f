"""A first study file, from a look at the user's files."""

from cityrhythm.tasks.starter.draft import Draft, draft_study

__all__ = ["Draft", "draft_study"]
