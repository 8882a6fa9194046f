import socket
import time

import pytest
import s3fs
from distributed import Security

from cityrhythm.tasks.folder import Folder
from cityrhythm.tasks.results.runs import open_run
from tests.command import cityrhythm, start, wait_for
from tests.flows.servers import assert_same_results, dask_cluster, free_port, running


@pytest.fixture
def s3(monkeypatch):
    """A local S3 server with an empty bucket, which this process and its children are pointed at."""
    port = free_port()
    settings = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in {**settings, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}.items():
        monkeypatch.setenv(name, value)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running("-H", "127.0.0.1", "-p", port, program="moto_server"):
        wait_for(is_listening)
        s3fs.S3FileSystem.clear_instance_cache()
        s3fs.S3FileSystem().mkdir("city")
        yield Folder("s3://city")


@pytest.fixture
def tls(tmp_path):
    """Dask's own settings for a certificate made for this test."""
    security = Security.temporary()
    (tmp_path / "cert.pem").write_text(security.tls_ca_file)
    (tmp_path / "key.pem").write_text(security.tls_client_key)
    prefix = "DASK_DISTRIBUTED__COMM__TLS__"
    files = {
        f"{prefix}{role}__{part.upper()}": f"{tmp_path}/{part}.pem"
        for role in ("SCHEDULER", "WORKER", "CLIENT")
        for part in ("cert", "key")
    }
    return {**files, f"{prefix}CA_FILE": f"{tmp_path}/cert.pem"}


def test_a_tls_cluster_on_s3_that_loses_a_worker_gives_the_local_results(study, town, tmp_path, s3, tls, prefect):
    Folder(str(study.parent)).copy_to(s3)
    with (
        dask_cluster(tmp_path, {"first": {}, "second": {}}, tls, "tls") as (address, workers),
        start("run", "s3://city/study.toml", "--scheduler", address, env={**tls, **prefect.env}) as command,
    ):
        log = []
        for line in command.stderr:
            log.append(line)
            if "Gather each rider's trips" in line and "done" in line:
                time.sleep(1)
                workers[0].kill()
        assert command.wait() == 0, "".join(log)
        assert workers[0].poll() is not None
    assert_same_results(open_run("s3://city/results").folder, town.parent / "results")


def test_workers_with_the_wrong_version_or_no_storage_are_named_before_work_starts(study, tmp_path, s3, prefect):
    older = tmp_path / "older" / "cityrhythm-0.0.1.dist-info"
    older.mkdir(parents=True)
    (older / "METADATA").write_text("Metadata-Version: 2.1\nName: cityrhythm\nVersion: 0.0.1\n")
    workers = {
        "outdated": {"PYTHONPATH": str(older.parent)},
        "locked-out": {"AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY_ID": ""},
    }
    with dask_cluster(tmp_path, workers) as (address, _):
        arguments = ("run", study, "--scheduler", address, "--out", "s3://city/results")
        first, second = sorted(cityrhythm(*arguments, status=1, env=prefect.env).stderr.splitlines())
    assert "locked-out" in first
    assert "cannot use the storage" in first
    assert "outdated" in second
    assert "cityrhythm 0.0.1" in second
    assert not s3.exists("results/private/store")
