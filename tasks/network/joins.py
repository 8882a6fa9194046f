"""Matching the data's stations to the ids of another file."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from cityrhythm.tasks.ingest.settings import Column
from cityrhythm.tasks.ingest.tables import get_column, normalise_ids


@dataclass(frozen=True)
class Joiner:
    """`station_list` is as the canonical data keeps it: `station`, then the user's columns."""

    stations: pd.Index
    station_list: pd.DataFrame | None
    aliases: Mapping[str, str]
    warn: Callable[[str], None]

    def rows(self, table: pd.DataFrame, join_on: Column | None, what: str, section: str) -> pd.DataFrame:
        """The row of `table`, which is indexed by the file's ids, for each station that has one."""
        if join_on and self.station_list is not None:
            keys = self._keys(get_column(self.station_list.iloc[:, 1:], join_on, "stations.file", f"{section}.join_on"))
        else:
            table, keys = self._by_present_id(table, table.index.to_series()), self.stations.to_series()
        keys = keys[keys.isin(table.index)]
        absent = self.stations.difference(keys.index)
        if keys.empty:
            self.warn(
                f"No station of the data ({some(absent)}) is in {what} ({some(table.index)}), so it is not used. "
                + self._advice(table.index, section)
            )
        elif len(absent):
            advice = f" {self._advice(table.index, section)}" if len(absent) > len(keys) else ""
            self.unknown(absent, f"an entry in {what}", advice)
        return table.loc[keys].set_axis(keys.index)

    def unknown(self, absent: pd.Index, lacking: str, advice: str = "") -> None:
        self.warn(
            f'The "unknown" community has {len(absent):,} of {len(self.stations):,} stations, '
            f"for want of {lacking}: {some(absent)}.{advice}"
        )

    def _by_present_id(self, table: pd.DataFrame, ids: pd.Series) -> pd.DataFrame:
        """Where a station is listed under an old id and its present one, the present one's row stands."""
        present = normalise_ids(ids, self.aliases)
        order = (present != normalise_ids(ids)).to_numpy().argsort(kind="stable")
        table = table.set_axis(pd.Index(present)).iloc[order]
        return table[~table.index.duplicated() & table.index.notna()]

    def _keys(self, cells: pd.Series) -> pd.Series:
        """Each station's value in a column of the station list."""
        assert self.station_list is not None
        keys = normalise_ids(cells).dropna().to_frame("key")
        keys = self._by_present_id(keys, self.station_list.iloc[:, 0][keys.index])["key"]
        return keys.reindex(self.stations).dropna()

    def _advice(self, ids: pd.Index, section: str) -> str:
        columns = self.station_list.iloc[:, 1:].items() if self.station_list is not None else ()
        matches = {name: self._keys(cells).isin(ids).mean() for name, cells in columns}
        if fitting := [name for name, share in matches.items() if share > 0.5]:
            return f'Its ids are those in the station list\'s column "{fitting[0]}": set {section}.join_on to that.'
        return (
            f"Check which column of ids [{section}] reads, "
            f"or set {section}.join_on to the column of the station list that holds them."
        )


def some(ids: Iterable[str], shown: int = 5) -> str:
    ids = list(ids)
    more = f" and {len(ids) - shown:,} more" if len(ids) > shown else ""
    return ", ".join(f'"{station}"' for station in ids[:shown]) + more
