"""What rhythms make up the traffic, which season is least regular, and which days were abnormal?"""

from cityrhythm.tasks.seasons.disorder import score_disorder
from cityrhythm.tasks.seasons.evaluate import evaluate_seasons, score_new_days
from cityrhythm.tasks.seasons.grid import Search, fit_grid, fit_signatures
from cityrhythm.tasks.seasons.traffic import Counting, count_traffic
from cityrhythm.tasks.seasons.windows import cut_windows
from cityrhythm.tasks.steps import Runner
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.study import Study


def fit_seasons(run: Runner, study: Study, data: Stored) -> Stored:
    settings = study.seasons
    search = Search(settings.ranks, settings.betas, settings.balanced, study.seed)
    counted = run(count_traffic, data, Counting.of(settings, study.country))
    windows = run(cut_windows, counted, study.windows)
    grid = run(fit_grid, counted, windows, search)
    fitted = run(fit_signatures, counted, grid, search)
    disorder = run(score_disorder, counted, windows, grid, search)
    return run(evaluate_seasons, counted, grid, fitted, disorder, settings.outlier_threshold)


def update_seasons(run: Runner, study: Study, data: Stored, parent: Stored) -> Stored:
    counted = run(count_traffic, data, Counting.of(study.seasons, study.country).as_in(parent))
    return run(score_new_days, counted, parent, study.seasons.outlier_threshold)
