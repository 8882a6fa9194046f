"""`predict`."""

from pathlib import PurePosixPath

from cityrhythm.flows.ingest import ingest
from cityrhythm.flows.preflight import open_study
from cityrhythm.flows.topics import predict_destinations
from cityrhythm.tasks.bags import build_bags
from cityrhythm.tasks.errors import StudyError
from cityrhythm.tasks.exports import write_csv
from cityrhythm.tasks.files import named_file
from cityrhythm.tasks.pools import serverless_pool, use_one_thread
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.results.runs import open_run
from cityrhythm.tasks.watch.terminal import ShownRunner, say


def predict_file(path: str, file: str, out: str | None, top: int) -> None:
    study, output, inputs = open_study(path, out)
    trips = named_file(file)
    open_run(output.folder.url)
    use_one_thread()
    with hold_lease(output.leases), serverless_pool([*inputs, trips]) as pool:
        latest, run = open_run(output.folder.url), ShownRunner(output.store, pool)
        if "topics" not in latest.analyses:
            reason = latest.summary["left_out"]["topics"]
            raise StudyError(f"Destinations come from topics, which the latest run left out: {reason}.")
        data = ingest(run, study)
        found = predict_destinations(run, study, data, run(build_bags, data), latest.as_input(), trips, top)
        if found.left_out:
            raise StudyError(f"{file}: cannot predict, since {found.left_out}.")
        # They belong to the run whose model made them, so they are pruned with it.
        target = latest.folder / "private" / "predictions"
        name = f"{PurePosixPath(trips.filename).name.partition('.')[0]}-{found.key[-6:]}"
        predictions = found.read_arrow("predictions.parquet")
        target.write_table(f"{name}.parquet", predictions)
        write_csv(target, f"{name}.csv", predictions)
    for warning in found.warnings:
        if warning not in data.warnings:
            say(f"Warning: {warning}", style="yellow")
    print(f"{target.url}/{name}.csv")
