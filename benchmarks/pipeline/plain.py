"""The same steps with neither Prefect nor Dask: `python -m benchmarks.pipeline.plain STUDY OUT`."""

import sys

from cityrhythm.flows.analyses import analyse
from cityrhythm.flows.preflight import open_study
from cityrhythm.flows.session import Session
from cityrhythm.tasks.pools import serverless_pool, use_one_thread
from cityrhythm.tasks.results.lease import hold_lease
from cityrhythm.tasks.steps import Runner

if __name__ == "__main__":
    study, output, inputs = open_study(*sys.argv[1:])
    output.prepare()
    use_one_thread()
    with hold_lease(output.leases) as lease, serverless_pool(inputs) as pool:
        analyse(Session(study, output, Runner(output.store, pool), lease))
