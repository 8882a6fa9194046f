"""Sizes past which input is refused, all well above what a city exports."""

from cityrhythm.tasks.errors import StudyError

MAX_LOCATIONS = 20_000
MAX_LOCATION_HOURS = 1_000_000_000
MAX_UNPACKED_BYTES = 100 * 2**30
MAX_WORKBOOK_BYTES = 2**30
MAX_LINE_BYTES = 2**20
# Tables pack 5 to 30 times. A file that packs far better is refused once it has shown this much.
MAX_PACKING_RATIO = 200
FREE_UNPACKED_BYTES = 128 * 2**20


def check_locations(n_locations: int, where: str) -> None:
    if n_locations > MAX_LOCATIONS:
        raise StudyError(
            f"{where}: {n_locations:,} locations are more than the limit of {MAX_LOCATIONS:,}. "
            "Check that these are stations or zones, or study a part of them."
        )


def check_location_hours(n_locations: int, n_days: int) -> None:
    if 24 * n_days * n_locations > MAX_LOCATION_HOURS:
        raise StudyError(
            f"{n_locations:,} locations over {n_days:,} days are more than the limit of {MAX_LOCATION_HOURS:,} "
            "hours × locations. Set a shorter [period] in the study file."
        )
