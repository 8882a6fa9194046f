# A scheduled study on a small Dask cluster:
#   STUDY_DIR=/path/to/study STUDY_USER=$(id -u) docker compose -f deployments/compose.yaml up --build
# Only the Prefect UI is published, and only on loopback.
name: cityrhythm

x-cityrhythm: &cityrhythm
  image: cityrhythm:local
  pull_policy: build
  build:
    context: ..
    dockerfile: deployments/Dockerfile
  user: "${STUDY_USER:-1000}"
  init: true
  restart: unless-stopped
  volumes:
    - "${STUDY_DIR:?Set STUDY_DIR to the folder that holds study.toml}:/study"
    - state:/state

services:
  scheduler:
    <<: *cityrhythm
    command: dask scheduler --no-dashboard
    networks: [cluster]

  worker:
    <<: *cityrhythm
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard
    networks: [cluster]
    depends_on: [scheduler]
    deploy:
      replicas: 2

  schedule:
    <<: *cityrhythm
    command: >
      cityrhythm serve study.toml --cron "0 4 * * *" --refit-cron "0 1 1 * *"
      --scheduler tcp://scheduler:8786 --host 0.0.0.0
    networks: [cluster, default]
    ports: ["127.0.0.1:4200:4200"]
    depends_on: [worker]

networks:
  cluster:
    internal: true

volumes:
  state:
