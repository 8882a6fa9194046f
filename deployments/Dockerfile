# One image for the schedule, the Dask scheduler and the workers, so that their versions agree.
# Build from the repository's root: docker build -f deployments/Dockerfile -t cityrhythm .
FROM python:3.14-slim

COPY pyproject.toml constraints.txt README.md /source/
COPY flows /source/flows
COPY tasks /source/tasks
COPY expectations /source/expectations
COPY models /source/models
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[s3]" \
    && rm -r /source \
    && install -d -m 1777 /state

# Prefect's history and the compiled kernels outlive the container if /state is a volume.
ENV HOME=/state PREFECT_HOME=/state/prefect NUMBA_CACHE_DIR=/state/numba DO_NOT_TRACK=1
USER 1000
WORKDIR /study
CMD ["cityrhythm", "--help"]
