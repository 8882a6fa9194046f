"""Seasons, holidays and abnormal days of a simulated period."""

import numpy as np
import pandas as pd

FIRST_DAY = "2024-03-01"  # So that 365 days hold four unbroken seasons.
SEASONS = ("winter", "spring", "summer", "autumn")
HOLIDAYS = ("01-01", "05-01", "10-03", "12-25", "12-26")
SETTLING_DAYS = 28  # A day can only look abnormal beside some ordinary weeks.


def simulate_calendar(first_day: str, n_days: int, n_outliers: int, rng: np.random.Generator) -> pd.DataFrame:
    """One row a day: date, season (northern), holiday, day_of_week (Sunday's on a holiday) and surge.

    `surge` multiplies the day's traffic. It is 1 except on the outlier days, which are by turns low and high.
    """
    dates = pd.date_range(first_day, periods=n_days, unit="s")
    holiday = dates.strftime("%m-%d").isin(HOLIDAYS)
    day_of_week = np.where(holiday, 6, dates.day_of_week)
    ordinary = np.flatnonzero(day_of_week < 5)
    outliers = rng.permutation(ordinary[ordinary >= SETTLING_DAYS])[:n_outliers]
    surge = np.ones(n_days)
    surge[outliers] = np.resize([0.25, 2.5], len(outliers))
    season = np.array(SEASONS)[dates.month % 12 // 3]
    return pd.DataFrame(
        {"date": dates, "season": season, "holiday": holiday, "day_of_week": day_of_week, "surge": surge}
    )
