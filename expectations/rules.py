"""The data rules. Each bounds one fact about a row; a yes is 1 and a no is 0."""

from dataclasses import dataclass

FIRST_YEAR, LAST_YEAR = 1971, 2099
UNKNOWN = -(2**15)


@dataclass(frozen=True)
class Rule:
    """A row that breaks a rule goes to quarantine, unless the rule only `warns`. Unknown facts break no rule."""

    fact: str
    reason: str
    least: int | None = 1
    most: int | None = None
    warns: bool = False
    advice: str = ""


_EVERY_ROW = (
    Rule(
        "fits_header",
        "the row has more cells than the header, or a quote left open",
        advice="Put quotes around text that holds the separator.",
    ),
    Rule("has_time", "the time is missing or unreadable", advice="Check the time's column, or set time_format."),
    Rule(
        "year",
        f"the year is not between {FIRST_YEAR} and {LAST_YEAR}",
        FIRST_YEAR,
        LAST_YEAR,
        advice="Check the time's column, or set time_format.",
    ),
    Rule(
        "ids_are_whole",
        "a spreadsheet has rounded a long id",
        advice="Export the file again, with its ids as text.",
    ),
)
_LEAVE_OUT_BLANKS = 'To leave such rows out on purpose, set no_station = [""].'
_HAS_RIDER = Rule("has_rider", "no rider id", warns=True, advice="They are used for seasons only.")

# In order: a row is quarantined for the first rule that it breaks.
RULES = {
    "trips": (
        *_EVERY_ROW,
        Rule("has_origin", "the origin is missing", advice=_LEAVE_OUT_BLANKS),
        Rule("end_is_readable", "the end time is unreadable", advice="Check columns.end, or set time_format."),
        Rule("hours", "the trip ends before it starts", 0, advice="Check columns.start and columns.end."),
        Rule("hours", "a trip of a day or longer", None, 23, warns=True, advice="They are kept."),
        Rule("has_destination", "no destination", warns=True, advice="They count as departures only."),
        _HAS_RIDER,
    ),
    "taps": (
        *_EVERY_ROW,
        Rule("has_station", "the station is missing", advice=_LEAVE_OUT_BLANKS),
        Rule("party_is_whole", "the party's size is not a number of riders", advice="Check columns.party_size."),
        _HAS_RIDER,
    ),
    "counts": (
        *_EVERY_ROW,
        Rule("has_location", "the location is missing", advice=_LEAVE_OUT_BLANKS),
        Rule("minutes", "the period is unreadable, empty or longer than a day", 1, 1500, advice="Check columns.end."),
        Rule(
            "is_number",
            "the count is not a number",
            advice="List codes for no data in missing_values, and columns that hold no counts in ignore.",
        ),
        Rule("sign", "the count is negative", 0, advice="List codes for no data in missing_values."),
    ),
}

# Checked once all files are together, since the two counts may be in different ones.
ONE_COUNT = Rule(
    "agrees_with_others",
    "another count for this place and time differs",
    advice="If rows are split by direction or fare, name that column in columns.category.",
)
