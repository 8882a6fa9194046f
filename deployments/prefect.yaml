# A nightly update and a monthly refit on a process work pool. docs/operations.md has the commands.
# `prefect deploy` reads the study's absolute path or URL from CITYRHYTHM_STUDY, and its zone from CITYRHYTHM_TIMEZONE.
name: cityrhythm

# The flows come from the installed package, so the worker fetches no code.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

definitions:
  parameters: &parameters
    study: "{{ $CITYRHYTHM_STUDY }}"
  work_pool: &work_pool
    name: cityrhythm

# No concurrency limit: the lease on the results keeps runs apart, and unlike a limit it is not held by a crashed run.
deployments:
  - name: nightly
    entrypoint: cityrhythm.flows.pipeline.update_study
    parameters: *parameters
    work_pool: *work_pool
    schedules:
      - cron: "0 4 * * *"
        timezone: "{{ $CITYRHYTHM_TIMEZONE }}"

  - name: monthly
    entrypoint: cityrhythm.flows.pipeline.run_study
    parameters: *parameters
    work_pool: *work_pool
    schedules:
      - cron: "0 1 1 * *"
        timezone: "{{ $CITYRHYTHM_TIMEZONE }}"
