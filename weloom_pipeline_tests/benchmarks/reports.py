"""Planning, the reports written without a model, and auditing them."""

import time
from pathlib import Path

from weloom_pipeline.reports.analysis import Analysis
from weloom_pipeline.reports.library import list_reports, read_report, report_status
from weloom_pipeline.reports.why import why
from weloom_pipeline_tests.support.home import Home


def measure(home: Path) -> dict[str, float]:
    folder, times = Home(home), {}
    settings = folder.settings

    def timed(label, action, *args):
        began = time.perf_counter()
        action(*args)
        times[label] = 1000 * (time.perf_counter() - began)

    timed("analyze --dry-run", folder.run, "analyze", "--dry-run")
    timed("analyze, no model", folder.run, "analyze")
    timed("analyze, nothing new", folder.run, "analyze")
    timed("report-doctor", folder.run, "report-doctor")
    timed("why", folder.run, "why", "消息")
    with folder.db() as db:
        timed("plan and estimate, in process", lambda: Analysis(db, settings).estimate())
        timed("report status, first", report_status, db, settings)
        timed("report status, again", report_status, db, settings)
        timed("list reports", list_reports, db)
        timed("read a report", read_report, db, settings, "main")
        timed("why, in process", why, db, settings, "消息")
    return times
