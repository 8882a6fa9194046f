"""Small simulated exports."""

from datetime import datetime, timedelta

HEADER = "card,from,to,start,end\n"


def trips_study(settings="", **columns):
    roles = {"rider": '"card"', "origin": '"from"', "destination": '"to"', "start": '"start"', "end": '"end"'} | columns
    mapped = ", ".join(f"{role} = {name}" for role, name in roles.items() if name)
    return f'[trips]\nfiles = ["*.csv"]\ncolumns = {{ {mapped} }}\n{settings}\n'


def trip_lines(n=40, first=datetime(2024, 3, 5, 6), step_minutes=613, style="%Y-%m-%d %H:%M:%S"):
    stations = ("007", "12", "5379.10", "Peña")
    starts = [first + timedelta(minutes=step_minutes * number) for number in range(n)]
    return [
        f"card-{number % 7},{stations[number % 4]},{stations[number % 3]},{start:{style}},"
        f"{start + timedelta(minutes=17):{style}}\n"
        for number, start in enumerate(starts)
    ]


def trips_file(*arguments, **options):
    return HEADER + "".join(trip_lines(*arguments, **options))


def clock(times):
    return times.dt.strftime("%H:%M").tolist()
