"""The columns that say where and who."""

from collections.abc import Sequence
from itertools import combinations

from cityrhythm.tasks.starter import words
from cityrhythm.tasks.starter.sample import Field

_COLUMNS_PAIRED = 60
_SAME_VALUES = 0.5
_FEWEST_UNNAMED = 4
_MOST_CLASSES = 30


def find_rider(fields: Sequence[Field]) -> Field | None:
    named = [
        field
        for field in fields
        if field.says(words.RIDER)
        and not field.says(words.TRAIT, words.STATION, words.COUNT, words.EQUIPMENT)
        and (field.says(words.IDENTIFIER) or (len(field.words) <= 2 and len(field.distinct) > _FEWEST_UNNAMED))
        and field.distinct
    ]
    return max(named, key=lambda field: (field.says(words.IDENTIFIER), len(field.distinct)), default=None)


def find_rider_class(fields: Sequence[Field]) -> Field | None:
    """A kind of rider or fare, by which segments are then described."""
    kinds = (field for field in fields if field.says(words.KIND) and field.says(words.RIDER, words.FARE))
    return next((field for field in kinds if 1 < len(field.distinct) <= _MOST_CLASSES), None)


def could_be_station(field: Field) -> bool:
    is_measure = field.is_numeric and not field.is_whole and not field.says(words.STATION)
    is_trait = field.says(words.LATITUDE, words.LONGITUDE, words.TRAIT) and not field.is_id
    return bool(field.distinct) and not is_measure and not is_trait


def station_fields(fields: Sequence[Field]) -> list[Field]:
    """The columns that are called stations: the fullest first, and ids before names."""
    named = [field for field in fields if field.says(words.STATION) and could_be_station(field)]
    named = [field for field in named if field.is_id or not field.says(words.COUNT, words.ORDER, words.TIME)]
    return sorted(
        named,
        key=lambda field: (
            field.says(words.EQUIPMENT),
            len(field.ids) < len(field.text) / 2,
            not field.says(words.STOP),
            not field.says(words.IDENTIFIER),
        ),
    )


def find_ends(fields: Sequence[Field]) -> list[tuple[Field, Field]]:
    """Pairs of columns that may be a trip's or a link's two ends, the likeliest first, each in the order named."""
    candidates = [field for field in fields[:_COLUMNS_PAIRED] if could_be_station(field)]
    scores = {pair: score for pair in combinations(candidates, 2) if (score := _likeness(*pair))}
    return [(b, a) if a.side > b.side else (a, b) for a, b in sorted(scores, key=lambda pair: -scores[pair])]


def _likeness(a: Field, b: Field) -> float:
    shared = min(a.ids.isin(b.distinct).mean(), b.ids.isin(a.distinct).mean()) >= _SAME_VALUES
    differ = (a.text != b.text).mean() > 0.2
    opposite, stations = a.side * b.side == -1, a.says(words.STATION) and b.says(words.STATION)
    alike = len(set(a.words) ^ set(b.words)) <= 2 and a.is_numeric == b.is_numeric
    varied = min(len(a.distinct), len(b.distinct)) >= _FEWEST_UNNAMED
    if not (
        (opposite and alike and (stations or shared or not a.is_numeric))
        or (shared and differ and (varied or stations))
    ):
        return 0
    aside = a.says(words.EQUIPMENT, words.LINE) and not a.says(words.STOP)
    filled = (len(a.ids) + len(b.ids)) / (2 * len(a.text))
    named = 2 * opposite + 2 * stations + a.says(words.STOP) + alike + 0.3 * a.says(words.IDENTIFIER)
    return max(named + shared + 2 * filled - 4 * aside, 0.1)
