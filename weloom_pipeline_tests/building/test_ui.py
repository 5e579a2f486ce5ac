"""`weloom ui` with its daemon, driven as a user would."""

import socket
import subprocess
import time
from datetime import UTC, datetime

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from weloom_pipeline.defs.instance import open_instance
from weloom_pipeline_tests.support.model import citing, error, prompt_of


@pytest.fixture
def ui(home, model):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    home.env |= model.env | {"WELOOM_REPORT_RPM_LIMIT": "10000", "WELOOM_REPORT_REQUEST_JITTER": "0"}
    # The schedules fire in the evening, and would add runs of their own. In this zone it is noon.
    home.env["WELOOM_TIMEZONE"] = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    with home.start("ui", "--port", port, stdout=subprocess.PIPE) as process:
        try:
            assert str(port) in process.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            for started in [*psutil.Process(process.pid).children(recursive=True), process]:
                started.kill()


def finished_runs(home, tab, count):
    deadline = time.monotonic() + 150
    with open_instance(home.settings) as instance:
        while sum(run.is_finished for run in instance.get_runs()) < count:
            assert time.monotonic() < deadline
            tab.wait_for_timeout(500)
        return instance.get_runs()


def test_the_sensor_imports_and_materialize_all_reports_and_repairs(home, model, ui, tab):
    home.add_chat("小林", [("小林", "周六去看流星雨吗"), ("me", "去，我带毯子")] * 15)
    home.add_chat("阿岚", [("阿岚", "吉他社改到体育馆了"), ("me", "那音箱谁来搬")] * 15)
    with httpx.Client(trust_env=False, timeout=60) as client:
        for header in ({"origin": "http://example.invalid"}, {"host": "example.invalid"}):
            assert client.post(f"{ui}/graphql", json={"query": "{version}"}, headers=header).status_code == 403
    (sensed,) = finished_runs(home, tab, 1)
    assert sensed.is_success and sensed.tags["dagster/sensor_name"] == "new_exports"
    assert home.sql("select count(*) from messages") == [(60,)]

    def materialize_all(runs):
        tab.goto(f"{ui}/asset-groups")
        tab.get_by_role("button", name="Materialize all").click()
        return finished_runs(home, tab, runs)[0]

    model.respond = lambda request: error(500, "out of order") if "音箱" in prompt_of(request) else citing(request)
    failed = materialize_all(2)
    assert failed.is_failure
    tab.goto(f"{ui}/assets/contact_report?view=partitions")
    expect(tab.get_by_text("Failed (1)")).to_be_visible()
    tab.goto(f"{ui}/runs/{failed.run_id}?logs=type%3ASTEP_FAILURE")
    expect(tab.get_by_text("out of order").first).to_be_visible()

    model.respond = citing
    model.requests.clear()
    assert materialize_all(3).is_success
    assert home.sql("select count(*) from memory_extractions") == [(0,)]
    assert "吉他社" in model.sent and "流星雨" not in model.sent
    tab.goto(f"{ui}/assets/contact_report?view=partitions")
    expect(tab.get_by_text("Materialized (2)")).to_be_visible()
