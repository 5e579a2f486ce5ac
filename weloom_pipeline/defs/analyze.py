"""The assets that turn the archive into cited reports, and their checks."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from weloom_pipeline.defs.build import Place, Result, serving_store, style_profile
from weloom_pipeline.defs.describing import columns, materialized, plain_failures
from weloom_pipeline.defs.status_board import Board, contact_report
from weloom_pipeline.store.record import opened

# Every build loads this module, so the reports' code is imported only once one of their steps runs.
if TYPE_CHECKING:
    from weloom_pipeline.llm.client import ModelClient
    from weloom_pipeline.reports.analysis import Analysis

    Run = Analysis
    Model = ModelClient | None
else:
    Run = Model = dg.ResourceParam[Any]

VERSION = "1"
WRITTEN = {"python", "markdown"}
CLAIMS = columns(
    section="text: The heading it stands under",
    dates="text: Of the messages it cites, taken from the record",
    text="text: One claim; marked where it is inferred",
    citations="list: Message ids, as [m123]",
)
_CAUSES_SHOWN = 50


@dg.resource(required_resource_keys={"workspace"})
def model(context: dg.InitResourceContext) -> Iterator[Any]:
    """The language model of `.env`: rate-limited across all contacts, retried, and cached on disk. None if unset."""
    from weloom_pipeline.reports.running import report_client

    settings = context.resources.workspace.settings
    with report_client(settings) as client:
        yield client if settings.ai.is_configured else None


@dg.resource(required_resource_keys={"workspace"})
def analysis(context: dg.InitResourceContext) -> Iterator[Any]:
    """What the steps of one run share: the plan, made when it is first needed."""
    from weloom_pipeline.reports.analysis import Analysis

    workspace = context.resources.workspace
    with opened(workspace.settings.db_path, create=True) as db:
        yield Analysis(db, workspace.settings, workspace.progress)


class PlanConfig(dg.Config):
    only: list[str] = []  # noqa: RUF012
    """Work only on these people or groups, by name or id."""
    limit: int | None = None
    """Work on at most this many of the reports that are due, the most recently active first."""
    budget_tokens: int | None = None
    """The input tokens that this run may send, in place of WELOOM_REPORT_BUDGET_TOKENS."""
    rewrite: bool = False
    """Discard the model's saved answers for these reports, and pay for new ones."""


@dg.asset(
    deps=[serving_store], group_name="analyze", kinds={"numpy", "json"}, code_version=VERSION,
    metadata=columns(
        reports="list: The keys of the reports that are missing, stale or failed",
        calls="integer: Model calls still to make, less what is saved",
        input_tokens="integer: What they would send",
        output_tokens="integer: What they would get back",
        cost="float: At the prices in .env",
        seconds="integer: At the allowed concurrency and rate",
    ),
)  # fmt: skip
def report_plan(config: PlanConfig, analysis: Run) -> Result:
    """What is due, and its price. Over the budget, the run stops here, before any call."""
    from weloom_pipeline.reports.analysis import Choice

    analysis.choice = Choice(**config.model_dump())
    with plain_failures():
        return materialized(analysis.report_plan())


@dg.asset(deps=[report_plan], group_name="analyze", kinds=WRITTEN, code_version=VERSION, metadata=CLAIMS)
def contact_reports(context: dg.AssetExecutionContext, analysis: Run, model: Model) -> Result:
    """One claim about a person or group, in person_reports/. Only changed or failed contacts are worked on."""
    from weloom_pipeline.reports.planning import largest_first

    with plain_failures():
        subjects = [outline.subject for outline in largest_first(analysis.planner.contacts)]
        board = Board(context, subjects, analysis.writer.entries)
        figures = analysis.contact_reports(model, board.show)
        board.show_the_rest()
        return materialized(figures)


@dg.asset(deps=[contact_reports], group_name="analyze", kinds=WRITTEN, code_version=VERSION, metadata=CLAIMS)
def merge_rounds(analysis: Run, model: Model) -> Result:
    """One claim of one merge of a few contacts' reports, in merge_rounds/. A new contact changes one branch."""
    with plain_failures():
        return materialized(analysis.merge_rounds(model))


@dg.asset(deps=[merge_rounds], group_name="analyze", kinds=WRITTEN, code_version=VERSION, metadata=CLAIMS)
def main_report(analysis: Run, model: Model) -> Result:
    """One claim about the owner's life across all contacts, in main_report.md."""
    with plain_failures():
        return materialized(analysis.main_report(model))


@dg.asset(deps=[main_report, style_profile], group_name="analyze", kinds=WRITTEN, code_version=VERSION, metadata=CLAIMS)
def persona_profile(analysis: Run, model: Model) -> Result:
    """One claim about who the owner is and how they talk, in persona_profile.md, which steers the twin."""
    with plain_failures():
        return materialized(analysis.persona_profile(model))


@dg.asset(
    deps=[persona_profile], group_name="analyze", kinds={"json", "sqlite"}, code_version=VERSION,
    metadata=columns(
        key="text: p12 for a person, c5 for a group, main or persona",
        path="text: Its file",
        source_chats="list: The chats it was drawn from",
        fingerprint="text: A hash of their messages",
        model="text: Null where it was written by rule",
        prompts="object: The hash of each template",
        input_tokens="integer: Over all its calls",
        cost="float: At the prices when it was written",
        sha256="text: Of the file as written",
    ),
)  # fmt: skip
def report_index(analysis: Run) -> Result:
    """One report in report_index.json, with its inputs and price. Also brings `report_chunks` up to date."""
    with plain_failures():
        return materialized(analysis.report_index())


@dg.multi_asset_check(
    specs=[
        dg.AssetCheckSpec(
            "citations_resolve", asset=report_index, description="Every citation is a message of that report's chats."
        ),
        dg.AssetCheckSpec(
            "claims_verified", asset=report_index, description="Counts what the model wrote and the checks dropped."
        ),
    ],
    can_subset=True,
)
def report_checks(context: dg.AssetCheckExecutionContext, workspace: Place):  # type: ignore[no-untyped-def]
    from weloom_pipeline.reports.doctor import unresolved_citations
    from weloom_pipeline.reports.ledger import load_entries

    selected = {key.name for key in context.selected_asset_check_keys}
    with opened(workspace.settings.db_path, create=True) as db:
        if "citations_resolve" in selected:
            total, faults = unresolved_citations(db, workspace.settings)
            metadata: dict[str, Any] = {"citations": total, "reports at fault": ", ".join(faults)}
            yield dg.AssetCheckResult(check_name="citations_resolve", passed=not faults, metadata=metadata)
        if "claims_verified" in selected:
            entries = load_entries(db).values()
            dropped = sum((Counter(entry.dropped) for entry in entries), Counter[str]())
            metadata = {"dropped": dropped.total(), **dropped, "passages skipped": sum(len(e.gaps) for e in entries)}
            yield dg.AssetCheckResult(
                check_name="claims_verified", passed=not dropped, severity=dg.AssetCheckSeverity.WARN, metadata=metadata
            )


@dg.asset_check(asset=contact_reports, additional_deps=[report_index])
def every_contact_reported(analysis: Run):  # type: ignore[no-untyped-def]
    """No report failed. It runs last, so that a failure turns the run and its contact red but holds nothing up."""
    from weloom_pipeline.reports.analysis import ReportsFailed
    from weloom_pipeline.reports.ledger import load_entries

    failed = {entry.label: entry.failure for entry in load_entries(analysis.db).values() if entry.failure}
    causes = dict(list(failed.items())[:_CAUSES_SHOWN])
    yield dg.AssetCheckResult(passed=not failed, metadata={"failed": len(failed), **causes})
    # An earlier failure fails the check, but not a run that was told to leave that contact out.
    if analysis.failures:
        failure = ReportsFailed(analysis.failures)
        raise dg.Failure(str(failure), metadata=causes, allow_retries=False) from failure


DEFINITIONS = dg.Definitions(
    assets=[report_plan, contact_reports, contact_report, merge_rounds, main_report, persona_profile, report_index],
    asset_checks=[report_checks, every_contact_reported],
    resources={"model": model, "analysis": analysis},
)
