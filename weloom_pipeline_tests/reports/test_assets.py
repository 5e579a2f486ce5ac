import dagster as dg
import pytest
from dagster._core.storage.partition_status_cache import get_and_update_asset_status_cache_value

from weloom_pipeline.defs.instance import open_instance, run_job
from weloom_pipeline.defs.status_board import BOARD, contact_report
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline_tests.reports.analysing import chatter, entries
from weloom_pipeline_tests.support.commands import typed, typed_json
from weloom_pipeline_tests.support.model import KEY, citing, error, prompt_of


def board(home):
    """Each contact's colour, as the UI works it out."""
    with open_instance(home.settings) as instance:
        partitions = contact_report.partitions_def
        status = get_and_update_asset_status_cache_value(instance, contact_report.key, partitions)
        red = status.deserialize_failed_partition_subsets(partitions).get_partition_keys()
        green = status.deserialize_materialized_partition_subsets(partitions).get_partition_keys()
        keys = instance.get_dynamic_partitions(BOARD)
    return {key.split(" (")[0]: "red" if key in red else "green" if key in green else "grey" for key in keys}


def test_a_failed_contact_turns_red_and_materializing_again_repairs_only_that_one(home, model, monkeypatch):
    monkeypatch.setattr("weloom_pipeline.defs.status_board.MOST_SHOWN", 1)
    home.env |= {"AI_MAX_RETRIES": "0"}
    for name, count in (("晓雨", 10), ("阿凯...[a|b]", 12), ("楼下邻居", 4)):
        home.add_chat(name, chatter(name, count), file=f"{len(name)}.json")
    home.build()
    model.respond = lambda r: error(500, f"down for {KEY}") if "晓雨" in prompt_of(r) else citing(r) + "\n- 编的 [m999]"
    with pytest.raises(WeLoomError, match=r"(?s)1 report.*晓雨.*500"):
        run_job(home.settings, "analyze")
    assert board(home) == {"晓雨": "red", "阿凯 a b": "green"}
    assert entries(home)["persona"].writer == "model"
    assert (home.settings.reports_dir / "report_index.json").exists()

    model.respond = citing
    model.requests.clear()
    figures = run_job(home.settings, "analyze")
    assert board(home) == {"晓雨": "green", "阿凯 a b": "green"}
    assert (figures["contact_reports"]["written"], figures["contact_reports"]["calls"]) == (1, 1)
    with open_instance(home.settings) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("report_index"), "claims_verified")
        evaluation = instance.get_latest_asset_check_evaluation_record(key).event.dagster_event.event_specific_data
    assert (evaluation.passed, evaluation.metadata["false citation"].value) == (False, 2)
    stored = b"".join(path.read_bytes() for path in (home.root / "storage").rglob("*") if path.is_file())
    assert KEY.encode() not in stored


def test_a_step_alone_does_its_own_work_and_keeps_to_the_budget(home, model):
    home.env |= {"WELOOM_REPORT_BUDGET_TOKENS": "10"}
    home.add_chat("晓雨", chatter("晓雨", 10))
    home.build()
    with pytest.raises(WeLoomError, match="over the budget"):
        run_job(home.settings, "analyze", assets=["contact_reports"])
    assert not model.requests
    run_job(home.settings, "analyze", assets=["main_report"])
    assert set(entries(home)) == {"main"}


def test_the_commands(home, model):
    home.add_chat("晓雨", chatter("晓雨", 10))
    home.build()
    assert typed_json(home, "analyze", "--dry-run")["calls"] == 3
    assert "missing: 晓雨" in typed(home, "report-doctor", status=1).stdout
    summary = typed_json(home, "analyze", "--request-jitter", "0", "--rpm-limit", "9000")
    assert (summary["calls"], summary["written"]) == (3, 3)
    assert typed_json(home, "report-doctor")["findings"] == []
    assert "read from the chat" in typed(home, "why", "记录", "--report", "main").stdout
