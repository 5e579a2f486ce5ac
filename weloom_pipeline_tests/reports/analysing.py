"""Run the steps of `analyze` as its assets do, without the seconds that Dagster takes to start."""

import random

from weloom_pipeline.reports.analysis import Analysis, Choice
from weloom_pipeline.reports.doctor import examine
from weloom_pipeline.reports.ledger import load_entries
from weloom_pipeline.reports.running import report_client
from weloom_pipeline_tests.support.home import START

SMALL_CHUNKS = {"WELOOM_REPORT_TARGET_CHARS": "500"}
DAY = 86400


def chatter(name, count, first=0):
    """Ten messages a day. Each is the same whatever range is asked for, so that exports can overlap."""
    return [
        (
            name if number % 2 else "me",
            "".join(random.Random(f"{name}{number}").choices("山水风云花草茶饭书画猫狗车船", k=14)),
            {"createTime": START + number // 10 * DAY + number % 10 * 60, "platformMessageId": str(10**9 + number)},
        )
        for number in range(first, first + count)
    ]


def analyse(home, **choice):
    """The finished run, with each step's figures as `figures`."""
    settings = home.settings
    with home.db() as db, report_client(settings) as client:
        run, model = Analysis(db, settings, choice=Choice(**choice)), client if settings.ai.is_configured else None
        run.figures = {"plan": run.report_plan()}
        for step in (run.contact_reports, run.merge_rounds, run.main_report, run.persona_profile):
            run.figures[step.__name__] = step(model)
        run.report_index()
    return run


def estimate(home, **choice):
    with home.db() as db:
        return Analysis(db, home.settings, choice=Choice(**choice)).estimate()


def entries(home):
    """By name for a contact or group, else by key."""
    with home.db() as db:
        return {e.name if e.kind in ("person", "group") else e.key: e for e in load_entries(db).values()}


def path_of(home, name):
    return home.settings.reports_dir / entries(home)[name].path


def report(home, name):
    return path_of(home, name).read_text(encoding="utf-8")


def problems(home):
    with home.db() as db:
        return {(finding.problem, finding.report.split(" (")[0]) for finding in examine(db, home.settings)}


def unplug(home):
    for name in ("AI_API_URL", "AI_API_KEY"):
        del home.env[name]
