"""The Dagster definitions, as the UI, the daemon and the command line use them."""

from itertools import pairwise

import dagster as dg
import pytest

from weloom_pipeline.defs.assembly import assemble
from weloom_pipeline.defs.instance import open_instance, run_job
from weloom_pipeline.stages import deriving
from weloom_pipeline.stages.work import STEPS

LINES = [("小林", "周六去看流星雨吗"), ("me", "去"), ("me", "我带毯子")]


@pytest.fixture
def defs(home):
    return assemble(lambda: home.settings)


def test_the_graph_has_the_designed_shape_and_describes_itself(defs):
    graph = defs.resolve_asset_graph()
    parents = {
        key.path[-1]: {parent.path[-1] for parent in graph.get(key).parent_keys} for key in graph.get_all_asset_keys()
    }
    chain = [
        "exports",
        *STEPS,
        "report_plan",
        "contact_reports",
        "merge_rounds",
        "main_report",
        "persona_profile",
        "report_index",
    ]
    for upstream, name in pairwise(chain):
        assert upstream in parents[name]
    assert "turns" in parents["style_profile"] and "style_profile" in parents["persona_profile"]
    for key in graph.materializable_asset_keys:
        node = graph.get(key)
        assert node.description and node.kinds and node.code_version and node.group_name != "default", key
        assert node.metadata["dagster/column_schema"].columns, key


def test_only_the_free_automation_is_on_by_default(defs):
    statuses = {item.name: item.default_status.name for item in [*defs.schedules, *defs.sensors]}
    assert (statuses["daily_build"], statuses["new_exports"], statuses["weekly_analyze"]) == (
        "RUNNING",
        "RUNNING",
        "STOPPED",
    )


def test_each_step_can_be_materialized_alone(home, defs):
    home.add_chat("小林", LINES)
    job = defs.resolve_job_def("build")
    for name in ("turns", *STEPS, "style_profile", "serving_store"):
        assert job.execute_in_process(asset_selection=[dg.AssetKey(name)]).success
    assert home.sql("select prompt_text, response_text from conversation_turns") == [
        ("周六去看流星雨吗", "去\n我带毯子")
    ]


def test_the_secret_check_fails_when_cleaning_lets_one_through(home, defs, monkeypatch):
    clean = deriving.clean
    monkeypatch.setattr(
        deriving, "clean", lambda messages: clean(messages).with_columns(clean_text=messages["content"])
    )
    home.add_chat("小林", [("me", "密码是 abc12345")])
    checks = defs.resolve_job_def("build").execute_in_process().get_asset_check_evaluations()
    assert [check.check_name for check in checks if not check.passed] == ["no_secret_indexed"]


def test_the_sensor_waits_for_a_file_to_stop_growing_and_asks_once(home, defs):
    sensor, context = defs.resolve_sensor_def("new_exports"), dg.build_sensor_context()

    def tick():
        return isinstance(sensor(context), dg.RunRequest)

    assert not tick()
    home.add_chat("小林", LINES[:1])
    assert not tick()
    home.add_chat("小林", LINES)
    assert [tick(), tick(), tick()] == [False, True, False]


def test_the_daily_build_skips_when_nothing_is_new(home, defs):
    schedule = defs.resolve_schedule_def("daily_build")
    home.add_chat("小林", LINES)
    assert isinstance(schedule(dg.build_schedule_context()), dg.RunRequest)
    home.build()
    assert isinstance(schedule(dg.build_schedule_context()), dg.SkipReason)


def test_a_run_shows_in_the_instance_with_counts_and_no_chat_text(home):
    home.add_chat("小林", [*LINES, ("me", "[图片]")])
    figures = run_job(home.settings, "build")
    assert figures["cleaned_messages"]["dropped: placeholder"] == 1
    with open_instance(home.settings) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True]
        assert not instance.telemetry_enabled
    assert not any(
        "流星雨".encode() in path.read_bytes() for path in home.settings.dagster_dir.rglob("*") if path.is_file()
    )
