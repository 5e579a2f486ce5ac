"""Planning, the reports written without a model, and auditing them."""

from pathlib import Path

from weloom_pipeline.reports.analysis import Analysis
from weloom_pipeline.reports.library import list_reports, read_report, report_status
from weloom_pipeline.reports.why import why
from weloom_pipeline_tests.benchmarks.timing import Timings
from weloom_pipeline_tests.support.home import Home


def measure(home: Path) -> dict[str, float]:
    folder, times = Home(home), Timings()
    settings = folder.settings

    times.time("analyze --dry-run", folder.run, "analyze", "--dry-run")
    times.time("analyze, no model", folder.run, "analyze")
    times.time("analyze, nothing new", folder.run, "analyze")
    times.time("report-doctor", folder.run, "report-doctor")
    times.time("why", folder.run, "why", "消息")
    with folder.db() as db:
        times.time("plan and estimate, in process", lambda: Analysis(db, settings).estimate())
        times.time("report status, first", report_status, db, settings)
        times.time("report status, again", report_status, db, settings)
        times.time("list reports", list_reports, db)
        times.time("read a report", read_report, db, settings, "main")
        times.time("why, in process", why, db, settings, "消息")
    return times
