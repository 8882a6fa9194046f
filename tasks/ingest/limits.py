"""Sizes past which input is refused, all well above what a city exports."""

MAX_LOCATIONS = 20_000
MAX_LOCATION_HOURS = 1_000_000_000
MAX_UNPACKED_BYTES = 100 * 2**30
MAX_WORKBOOK_BYTES = 2**30
MAX_LINE_BYTES = 2**20
# Tables pack 5 to 30 times. A file that packs far better is refused once it has shown this much.
MAX_PACKING_RATIO = 200
FREE_UNPACKED_BYTES = 128 * 2**20
