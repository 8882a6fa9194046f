"""Carrying the stored topics forward with the riders whose trips have changed."""

from functools import reduce

from cityrhythm.models.lda import MODES, TensorLDA
from cityrhythm.models.lda.estep import expect
from cityrhythm.models.lda.state import Statistics, Words
from cityrhythm.models.matching import match_rows
from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.steps import Work, step
from cityrhythm.tasks.store import Stored
from cityrhythm.tasks.topics.progress import between
from cityrhythm.tasks.topics.riders import Riders
from cityrhythm.tasks.topics.stored import GRID, load_model, write_model
from cityrhythm.tasks.topics.stream import Stream, learn_from

_SAME_TOPIC_COSINE = 0.5


@step("Stream changed riders into TensorLDA")
def stream_changes(work: Work, riders: Riders, review: Stored, parent: Stored) -> None:
    """The unchanged riders are read once and keep their weight, so that the topics do not lean to today's riders."""
    model, stream = load_model(review), Stream(riders, since=parent)
    counts, sums = zip(
        *between(work, 0, 0.4).map(_survey, [(stream, part, review) for part in riders.parts]), strict=True
    )
    learner, n_changed, unchanged = model.learner_, sum(counts), reduce(Statistics.plus, sums)
    if n_changed:
        learner.rewind(n_changed)
        learner.settled = unchanged
        model = learn_from(between(work, 0.4, 1), stream, model)
    else:  # Riders may still have been withdrawn.
        learner.rewind(round(unchanged.n_riders))
        learner.end_pass(model.rules(), unchanged)
    if replaced := _keep_numbers(load_model(parent), model):
        work.warn(f"To fit the new trips, these topics now describe other stations or hours: {', '.join(replaced)}.")
    write_model(work.out, model)
    review.copy_to(work.out, [GRID])
    summary = review.read_json("summary.json")
    summary["drift"] |= {"riders_streamed": n_changed, "replaced_topics": replaced}
    work.out.write_json("summary.json", summary)


def _survey(stream: Stream, part: str, start: Folder) -> tuple[int, Statistics]:
    """How many of a part's riders have changed, and the statistics of the others."""
    model, (changed, unchanged) = load_model(start), stream.divide(part)
    assert unchanged is not None
    words = Words.of(unchanged.recode(model.stations_, model.times_))
    return changed.n_riders, expect(words, model.learner_.topics, model.inference).statistics


def _keep_numbers(before: TensorLDA, after: TensorLDA) -> list[str]:
    """Give each topic the number of its match. Returns those that hardly resemble it."""
    before.learner_.admit(after.stations_, after.times_)
    matches = [match_rows(before.topic_table(mode), after.topic_table(mode)) for mode in MODES]
    after.learner_.renumber([partners for _, partners, _ in matches])
    return [
        f"{mode} {topic + 1}"
        for mode, (topics, _, cosines) in zip(MODES, matches, strict=True)
        for topic in topics[cosines < _SAME_TOPIC_COSINE]
    ]
