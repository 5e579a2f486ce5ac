"""Commands that write and audit the reports: `analyze`, `why` and `report-doctor`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weloom_pipeline.cli.build import run
from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import opened, value

if TYPE_CHECKING:
    from weloom_pipeline.reports.planning import Estimate
    from weloom_pipeline.reports.why import Source

app = typer.Typer()

_WRITING_STEPS = ("contact_reports", "merge_rounds", "main_report", "persona_profile")
_BY_RULE = "No model is configured, so they quote and count rather than interpret. Set AI_API_KEY in .env for more."
_ORIGINS = {
    "model": "written by the model",
    "rule": "measured or picked out by rule",
    "edited": "not the model's words, in a file that has been edited",
}


@app.command()
def analyze(
    context: typer.Context,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give calls, tokens, money and time; send nothing.")
    ] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PERSON", help="Only this person or group; repeatable.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Only this many of the reports due, latest active first.")
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=0, help="Input tokens allowed; overrides WELOOM_REPORT_BUDGET_TOKENS.")
    ] = None,
    rewrite: Annotated[bool, typer.Option("--rewrite", help="Discard the saved answers and pay for new ones.")] = False,
    persona: Annotated[
        str | None, typer.Option(metavar="PERSON", help="Write this contact's persona profile instead.")
    ] = None,
    concurrency: Annotated[int | None, typer.Option(help="Calls in flight at once.")] = None,
    rpm_limit: Annotated[int | None, typer.Option(help="Calls a minute.")] = None,
    request_jitter: Annotated[
        float | None, typer.Option(help="The longest random wait before a call, seconds.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the contact reports, the main report and the persona profile, paying only for what changed."""
    settings = settings_for(
        context,
        WELOOM_REPORT_BUDGET_TOKENS=budget,
        WELOOM_REPORT_CONCURRENCY=concurrency,
        WELOOM_REPORT_RPM_LIMIT=rpm_limit,
        WELOOM_REPORT_REQUEST_JITTER=request_jitter,
    )
    with opened(settings.db_path) as db:
        if not value(db, "select count(*) from sessions"):
            raise WeLoomError("The archive is empty. Put exports in data/ and run `weloom build`.")
    choice: dict[str, Any] = {"only": only or [], "limit": limit, "rewrite": rewrite}
    if persona is not None:
        if any(choice.values()):
            raise WeLoomError("--persona writes one profile, so leave out --only, --limit and --rewrite.")
        _persona(settings, persona, dry_run, as_json)
    elif dry_run:
        from weloom_pipeline.reports.analysis import Analysis, Choice

        with opened(settings.db_path) as db:
            _show_estimate(Analysis(db, settings, choice=Choice(**choice)).estimate(), settings, as_json)
    else:
        _summarise(run(settings, "analyze", {"report_plan": choice}), settings, as_json)


@app.command()
def why(
    context: typer.Context,
    claim: Annotated[str, typer.Argument(help="Some words of a claim, or a message that it cites, as m123.")],
    report: Annotated[
        str | None, typer.Option(help="Look only in this one: main, persona, a person or a group.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most claims to show.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Walk a report's claim back through the merge rounds to its messages."""
    from weloom_pipeline.reports.ledger import load_entry
    from weloom_pipeline.reports.subjects import find_subject, list_subjects
    from weloom_pipeline.reports.why import why as walk

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        if report and not load_entry(db, report) and report not in ("main", "persona"):
            report = find_subject(db, list_subjects(db), report).key
        trails = walk(db, settings, claim, report, limit)
    if as_json:
        print_json({"claims": trails})
        return
    for trail in trails:
        say(f"{trail.path} · {trail.name} · {trail.section} ({_ORIGINS[trail.origin]})\n{trail.text}")
        _show_sources(trail.sources, 1)
        for m in trail.messages:
            say(f"  [m{m.message_id}] {clock(m.create_time, settings)} {m.chat} · {m.speaker}: {m.text}")
        say()


@app.command("report-doctor")
def report_doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Find missing, stale, failed, edited or unindexed reports. Exits 1 if there are any."""
    from weloom_pipeline.reports.doctor import examine

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        findings, count = examine(db, settings), value(db, "select count(*) from report_entries")
    if as_json:
        print_json({"reports": count, "findings": findings})
    else:
        for finding in findings[:50]:
            say(f"{finding.problem}: {finding.report}. {finding.advice}")
        rest = " The first 50 are shown; --json lists all." * (len(findings) > 50)
        say(f"{count:,} reports, {len(findings):,} problem(s).{rest}")
    if findings:
        raise typer.Exit(1)


def _persona(settings: Settings, name: str, dry_run: bool, as_json: bool) -> None:
    from weloom_pipeline.reports.personas import estimate_persona, write_persona
    from weloom_pipeline.store.people import find_person

    with opened(settings.db_path) as db:
        person_id = find_person(db, name).person_id
    estimate = estimate_persona(settings, person_id)
    if dry_run:
        _show_estimate(estimate, settings, as_json)
        return
    warn(estimate.in_words())
    with progress_bar() as progress:
        entry = write_persona(settings, person_id, progress)
    if as_json:
        print_json(entry)
    else:
        say(f"Wrote {settings.reports_dir / entry.path}.")


def _show_estimate(estimate: "Estimate", settings: Settings, as_json: bool) -> None:
    if as_json:
        print_json(estimate)
        return
    say(estimate.in_words() if estimate.calls else "No call is needed: every answer is already saved.")
    if not estimate.has_model:
        say("That is what a model would cost. None is configured, so `weloom analyze` sends nothing and is free.")
    elif estimate.is_over_budget:
        say(f"That is over the budget of {estimate.budget_tokens:,} tokens: add --budget, --only or --limit.")
    if estimate.calls and settings.report.group_episodes == "mine":
        say("In groups, only the episodes you take part in are read (WELOOM_REPORT_GROUP_EPISODES).")


def _summarise(figures: dict[str, dict[str, Any]], settings: Settings, as_json: bool) -> None:
    steps, contacts = [figures[name] for name in _WRITING_STEPS], figures["contact_reports"]
    summary = {
        "model": settings.ai.model if settings.ai.is_configured else None,
        "written": contacts["written"] + sum(step.get("was rewritten", 0) for step in steps),
        "reports": figures["report_index"]["reports"],
        "kept_from_model": 0 if settings.ai.is_configured else figures["report_index"].get("reports: by the model", 0),
        **{
            name.replace(" ", "_"): sum(step.get(name, 0) for step in steps)
            for name in ("calls", "input tokens", "output tokens", "cost")
        },
        "dropped": figures["report_index"]["dropped by the checks"],
        "passages_skipped": figures["report_index"]["passages skipped"],
        "path": settings.reports_dir,
    }
    for notice in {step["notices"] for step in steps if "notices" in step}:
        warn(notice)
    if as_json:
        print_json(summary)
        return
    lines = ["Wrote {written:,} of the {reports:,} reports in {path}."]
    if summary["model"]:
        lines.append("{calls:,} calls, {input_tokens:,} tokens in and {output_tokens:,} out: {currency}{cost:.2f}.")
    else:
        lines.append(_BY_RULE)
    if summary["kept_from_model"]:
        lines.append("{kept_from_model:,} that a model wrote earlier were left as they are.")
    if summary["dropped"] or summary["passages_skipped"]:
        lines.append("Claims or citations dropped by the checks: {dropped:,}. Passages skipped: {passages_skipped:,}.")
    say("\n".join(lines).format(currency=settings.ai.currency, **summary))


def _show_sources(sources: Sequence["Source"], depth: int) -> None:
    for source in sources:
        step = "read from the chat" if source.step == "read" else f"merge round {source.round}"
        cited = "".join(f"[m{message_id}]" for message_id in source.message_ids)
        say(f"{'  ' * depth}<- {source.report}, {step}: {source.text} {cited}")
        _show_sources(source.sources, depth + 1)
