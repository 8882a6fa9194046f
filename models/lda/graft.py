"""Leaving a poor optimum without renumbering. EM moves topics, but makes none for a newly opened district."""

import numpy as np

from cityrhythm.models.lda.state import Topics
from cityrhythm.models.matching import match_rows

_ALIKE = 0.9


def graft(stock: Topics, fresh: Topics, n_replaced: int) -> Topics:
    """`stock`, with the topics of each mode that are least like their partners in `fresh` replaced by them.

    The two have the same shape and words.
    """
    tables, partners = [], []
    for old, new in zip(stock.modes, fresh.modes, strict=True):
        _, partner, cosines = match_rows(old.T, new.T)
        replaced = [topic for topic in np.argsort(cosines, kind="stable")[:n_replaced] if cosines[topic] < _ALIKE]
        table = old.copy()
        table[:, replaced] = new[:, partner[replaced]]
        tables.append(table)
        partners.append(partner)
    origin, destination, time = tables
    alpha = fresh.alpha.reshape(fresh.shape)[np.ix_(*partners)].ravel()
    return Topics(origin, destination, time, (stock.alpha + alpha) / 2)
