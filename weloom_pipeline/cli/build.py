"""Commands that fill and index the archive: `import`, `build`, `index` and `distill`."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from weloom_pipeline.cli.common import AsJson, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

app = typer.Typer()

DataDir = Annotated[Path | None, typer.Option(help="Where the exports are; overrides WELOOM_DATA_DIR.")]
UseApi = Annotated[bool, typer.Option("--use-api", help="Also have the model enrich the style profile.")]


def run(
    settings: Settings,
    job: str,
    config: dict[str, dict[str, Any]],
    assets: Sequence[str] | None = None,
    parse_early: Sequence[Path] | None = None,
) -> dict[str, dict[str, Any]]:
    from weloom_pipeline.stages.head_start import head_start
    from weloom_pipeline.store.files import run_lock

    with (
        progress_bar() as progress,
        run_lock(settings.storage_dir, progress),
        nullcontext() if parse_early is None else head_start(settings, parse_early, progress) as collect,
    ):
        progress("Starting", 0, 1)
        from weloom_pipeline.defs.instance import run_job

        progress("Starting", 1, 1)
        return run_job(settings, job, config, progress, assets, collect)


def build_archive(settings: Settings, paths: Sequence[Path] = (), *, use_api: bool = False) -> dict[str, Any]:
    """Build, without starting Dagster if there is nothing to do, and sum the archive up."""
    from weloom_pipeline.stages.head_start import WORTHWHILE_BYTES
    from weloom_pipeline.stages.pending import changed_files, needs_build, offered_files, read_any, rejected_files
    from weloom_pipeline.store.owner import owner_questions
    from weloom_pipeline.store.record import opened, rows

    began = time.monotonic()
    offered = offered_files(settings, paths)
    with opened(settings.db_path, create=True) as db:
        figures: dict[str, dict[str, Any]] = {}
        if use_api or needs_build(db, settings, offered):
            config: dict[str, dict[str, Any]] = {"raw_sessions": {"paths": [str(path) for path in paths]}}
            config |= {"style_profile": {"use_api": True}} if use_api else {}
            is_large = sum(file.size for file in changed_files(db, settings, offered)) > WORTHWHILE_BYTES
            figures = run(settings, "build", config, parse_early=paths if is_large else None)
        merged = figures.get("raw_messages", {})
        chats, messages = rows(db, "select count(*), coalesce(sum(message_count), 0) from sessions")[0]
        return {
            "files": len(offered),
            "new": merged.get("new", 0),
            "duplicate": merged.get("dropped: duplicate", 0),
            "conflicting": merged.get("dropped: conflicting", 0),
            "forgotten": merged.get("dropped: forgotten", 0),
            "no_time": merged.get("dropped: no time", 0),
            "messages": messages,
            "chats": chats,
            "rejected_files": rejected_files(db, offered),
            "read_any": read_any(db, offered),
            "questions": owner_questions(db),
            "enrichment": figures.get("style_profile", {}).get("enrichment"),
            "seconds": round(time.monotonic() - began, 1),
        }


def report(summary: dict[str, Any], settings: Settings, as_json: bool) -> None:
    _name_left_out(summary, "Not imported")
    for question in summary["questions"]:
        warn(question)
    if summary["enrichment"]:
        warn(summary["enrichment"])
    if as_json:
        print_json(summary)
    elif summary["messages"] or summary["rejected_files"] or summary["forgotten"]:
        say(
            "{new:,} new messages ({duplicate:,} already known, {conflicting:,} that read differently). "
            "The archive holds {messages:,} in {chats:,} chats. Took {seconds} s.".format(**summary)
        )
    else:
        say(f"There are no exports with messages. Put some in {settings.data_dir}, or try `weloom demo`.")
        say("Export WeChat, QQ and Telegram chats as JSON: their HTML, text and spreadsheet forms are not read.")
    _fail_if_none_read(summary)


def report_dry_run(summary: dict[str, Any], as_json: bool) -> None:
    _name_left_out(summary, "Would not be imported")
    if as_json:
        print_json(summary)
    else:
        say(
            "Dry run of {files:,} file(s): {new:,} new, {duplicate:,} duplicate and {conflicting:,} conflicting rows, "
            "and {new_chats:,} new chat(s). Nothing was written.".format(**summary)
        )
    _fail_if_none_read(summary)


def _name_left_out(summary: dict[str, Any], verdict: str) -> None:
    for file in summary["rejected_files"]:
        warn(f"{verdict}: {file['path']}: {file['reason']}")
    if summary["no_time"]:
        warn(f"{verdict}: {summary['no_time']:,} row(s) that have no time or cannot be read.")
    if summary["forgotten"]:
        warn(f"{verdict}: {summary['forgotten']:,} row(s) that were forgotten. See `weloom forget --list`.")


def _fail_if_none_read(summary: dict[str, Any]) -> None:
    if summary["rejected_files"] and not summary["read_any"]:
        raise WeLoomError("None of the files could be read.")


@app.command("import")
def import_exports(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help="Files, folders or zips; by default, data/.")] = None,
    data_dir: DataDir = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count new, duplicate and conflicting rows, and write nothing.")
    ] = False,
    persona: Annotated[str | None, typer.Option(help="The persona that new chats belong to.")] = None,
    project: Annotated[str | None, typer.Option(help="The project that new chats belong to.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add exports from anywhere to the archive."""
    partition = {"WELOOM_MEMORY_PERSONA": persona, "WELOOM_MEMORY_PROJECT": project}
    settings = settings_for(context, WELOOM_DATA_DIR=data_dir, **partition)
    # A link keeps its own name, which some formats need and which a broken one must be reported by.
    places = [path.expanduser().absolute() for path in paths or ([data_dir] if data_dir else [])]
    places = [place if place.is_symlink() else place.resolve() for place in places]
    if not dry_run:
        report(build_archive(settings, places), settings, as_json)
        return
    from weloom_pipeline.stages import dry_run as trial

    with progress_bar() as progress:
        summary = trial.dry_run(settings, places, progress)
    report_dry_run(summary, as_json)


@app.command()
def build(context: typer.Context, data_dir: DataDir = None, use_api: UseApi = False, as_json: AsJson = False) -> None:
    """Import what is new in data/, index it, and update the style profile."""
    settings = settings_for(context, WELOOM_DATA_DIR=data_dir)
    report(build_archive(settings, [settings.data_dir] if data_dir else [], use_api=use_api), settings, as_json)


@app.command()
def index(
    context: typer.Context,
    skip_reports: Annotated[
        bool, typer.Option("--skip-reports", help="Leave the report passages as they are.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Rebuild everything derived, from the record alone."""
    settings = settings_for(context)
    figures = run(settings, "build", {"raw_sessions": {"reads_exports": False}, "raw_messages": {"rebuild_all": True}})
    if not skip_reports:
        from weloom_pipeline.reports.passages import reindex_reports

        reindex_reports(settings)
    counts = figures["term_indexes"]
    if as_json:
        print_json({"messages": counts["messages indexed"], "turns": counts["turns indexed"]})
    else:
        say(f"Indexed {counts['messages indexed']:,} messages and {counts['turns indexed']:,} turns.")


@app.command()
def distill(
    context: typer.Context,
    out: Annotated[Path | None, typer.Option(help="Where to write it; overrides WELOOM_PROFILE_PATH.")] = None,
    use_api: UseApi = False,
    as_json: AsJson = False,
) -> None:
    """Write the owner's style profile."""
    settings = settings_for(context, WELOOM_PROFILE_PATH=out)
    figures = run(settings, "build", {"style_profile": {"use_api": True}} if use_api else {}, ["style_profile"])
    if as_json:
        print_json(figures["style_profile"])
    else:
        say(f"Wrote {settings.profile_path}. {figures['style_profile'].get('enrichment', '')}".strip())
