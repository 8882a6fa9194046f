"""Score every partition of the sweep, and choose one."""

from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from cityrhythm.models.dpmm.metrics import HeldOut, ShareSpace, elbow
from cityrhythm.models.dpmm.mixture import Batch, Mixture
from cityrhythm.models.dpmm.words import Vocabulary
from cityrhythm.models.trips import Trips
from cityrhythm.tasks.bags import HOURS
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.segments.sample import load_sample, split_sample
from cityrhythm.tasks.segments.stored import write_mixture
from cityrhythm.tasks.segments.sweep import Setting, chain_name
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored

_COMPARED_REPEATS = 10
_IN_SUMMARY = (
    *("setting", "places", "n_places", "min_size"),
    *("rmsstd", "rs", "ch", "ch_unweighted", "heldout_log_likelihood", "agreement"),
)


@step("Evaluate and choose the segments")
def evaluate_segments(work: Work, sample: Stored, sweep: Stored, readable: tuple[int, int]) -> None:
    plan = sweep.read_json("plan.json")
    scored = work.map(_score_setting, [(sample, sweep, number) for number in range(len(plan["settings"]))])
    table = choose_resolution(pd.concat([scores for scores, _ in scored], ignore_index=True), readable)
    chosen = table[table["selected"]].iloc[0]
    work.map(_write_choice, [(sample, sweep, chosen.to_dict(), work.out)])
    work.out.write_table("segments/sweep.parquet", table)
    work.out.write_table("segments/tables_by_sweep.parquet", _traces(sweep, chosen))
    bend = table.loc[table["elbow"] & (table["setting"] == chosen["setting"]), "min_size"]
    facts = sample.read_json("facts.json")
    summary = {
        "n_fitted": facts["n_sampled"],
        "min_trips": facts["min_trips"],
        **{key: chosen[key] for key in _IN_SUMMARY},
        "heldout_log_likelihood_pooled": scored[0][1],
        "elbow_min_size": next(iter(bend), None),
        **explain_choice(table, readable),
    }
    work.out.write_json("summary.json", summary)


def choose_resolution(scores: pd.DataFrame, readable: tuple[int, int]) -> pd.DataFrame:
    """Keep the best repeat of each setting and size, and mark the elbows and the choice.

    The best has the highest CH among those with a readable number of segments or, failing any, among the nearest.
    """
    point = ["setting", "min_size"]
    count = scores["n_segments"]
    ranked = scores.assign(
        ch_spread=scores.groupby(point)["ch"].transform("std"),
        readable=count.between(*readable),
        excess=(count - count.clip(*readable)).abs(),
    ).sort_values(["excess", "ch"], ascending=[True, False], kind="stable")
    table = ranked.drop_duplicates(point).drop(columns="excess").sort_values(point).assign(elbow=False)
    for _, curve in table.groupby("setting"):
        if (bend := elbow(curve["n_segments"], curve["rs"])) is not None:
            table.loc[curve.index[bend], "elbow"] = True
    return table.assign(selected=table.index == ranked.index[0]).reset_index(drop=True)


def explain_choice(table: pd.DataFrame, readable: tuple[int, int]) -> dict[str, Any]:
    chosen = table[table["selected"]].iloc[0]
    others = table[table["readable"] & (table["n_segments"] != chosen["n_segments"])]
    # Two standard deviations of the difference between two fits, pooled over the setting's sizes.
    noise = 2 * np.sqrt(2 * (table.loc[table["setting"] == chosen["setting"], "ch_spread"] ** 2).mean())
    rivals = others.loc[others["ch"] >= chosen["ch"] - noise, "n_segments"]
    count = chosen["n_segments"]
    found = f"A minimum of {chosen['min_size']:,} riders gave {count:,} segment{'s' if count > 1 else ''}"
    span = f"{readable[0]} to {readable[1]}"
    if not chosen["readable"]:
        choice = f"{found}, the nearest that any minimum came to {span}."
    elif len(rivals):
        counts = [*rivals, count]
        choice = (
            f"{found}, with the highest CH. The choice is within noise: results from {min(counts)} to {max(counts)} "
            "segments differ in CH by no more than seeds do, so set segments.min_size to the detail that you need."
        )
    else:
        choice = f"{found}, with the highest CH among results of {span} segments."
    return {"within_noise": bool(len(rivals)), "choice": choice}


def _score_setting(sample: Stored, sweep: Stored, number: int) -> tuple[pd.DataFrame, float]:
    """A row for each size and repeat, and the held-out score of a single segment."""
    plan, trips = sweep.read_json("plan.json"), load_sample(sample)
    space, heldout = ShareSpace(_by_hour(trips)), HeldOut(*map(_by_hour, split_sample(sample)))
    chains = [_read_chain(sweep, number, repeat) for repeat in range(plan["repeats"])]
    setting = {"setting": number + 1, **plan["settings"][number], "n_places": chains[0]["place"].max() + 1}
    if setting["n_places"] == len(trips.stations):
        setting["places"] = "stations"
    rows = []
    for level, min_size in enumerate(plan["min_sizes"]):
        compared = [chain["labels"][level] for chain in chains[:_COMPARED_REPEATS]]
        pairs = [adjusted_rand_score(*pair) for pair in combinations(compared, 2)]
        for repeat, chain in enumerate(chains, 1):
            shares = np.bincount(chain["labels"][level]) / trips.n_riders
            rows.append(
                {
                    **setting,
                    "repeat": repeat,
                    "min_size": min_size,
                    "n_segments": len(shares),
                    "smallest_share": shares.min(),
                    "largest_share": shares.max(),
                    **space.separation(chain["labels"][level])._asdict(),
                    "heldout_log_likelihood": heldout.log_likelihood(chain["blind"][level]),
                    "agreement": np.mean(pairs) if pairs else np.nan,
                }
            )
    scores = pd.DataFrame(rows).astype({"hops": "Int64", "min_similarity": float})
    return scores, heldout.log_likelihood(np.zeros(trips.n_riders))


def _write_choice(sample: Stored, sweep: Stored, chosen: dict[str, Any], out: Folder) -> None:
    plan, trips = sweep.read_json("plan.json"), load_sample(sample)
    chain = _read_chain(sweep, chosen["setting"] - 1, chosen["repeat"] - 1)
    setting = Setting(**plan["settings"][chosen["setting"] - 1])
    labels = chain["labels"][plan["min_sizes"].index(chosen["min_size"])]
    vocabulary = Vocabulary(trips.stations, chain["place"], trips.times)
    write_mixture(out, Mixture.of(Batch.of(trips, vocabulary), labels, vocabulary, setting.betas))


def _traces(sweep: Stored, chosen: pd.Series) -> pd.DataFrame:
    plan = sweep.read_json("plan.json")
    rows = [
        (number + 1, repeat + 1, done, n_tables)
        for number, repeat in product(range(len(plan["settings"])), range(plan["repeats"]))
        for done, n_tables in enumerate(_read_chain(sweep, number, repeat)["trace"], 1)
    ]
    traces = pd.DataFrame(rows, columns=["setting", "repeat", "sweep", "n_tables"])
    return traces.assign(selected=(traces["setting"] == chosen["setting"]) & (traces["repeat"] == chosen["repeat"]))


def _read_chain(sweep: Stored, setting: int, repeat: int) -> dict[str, np.ndarray]:
    return (sweep / chain_name(setting, repeat)).read_arrays("chain.npz")


def _by_hour(trips: Trips) -> Trips:
    """Weekdays and weekends together, which is the space that every method is scored in."""
    codes = (trips.rider, trips.origin, trips.destination, trips.time % HOURS)
    return Trips.from_codes(trips.riders, trips.stations, pd.RangeIndex(HOURS), codes, trips.count)
