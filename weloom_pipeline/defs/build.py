"""The assets that turn exports into the searchable archive."""

from collections.abc import Callable
from pathlib import Path

import dagster as dg

from weloom_pipeline.archive.forgetting import finish_forgetting
from weloom_pipeline.defs.describing import columns, materialized, plain_failures
from weloom_pipeline.defs.resources import Workspace
from weloom_pipeline.stages import deriving, merging, steps
from weloom_pipeline.stages.pending import DERIVATION
from weloom_pipeline.stages.style import write_profile
from weloom_pipeline.stages.work import Figures, Work
from weloom_pipeline.store.record import opened

Result = dg.MaterializeResult[None]
Place = dg.ResourceParam[Workspace]
STAGED = {"polars", "duckdb"}

exports = dg.AssetSpec(
    "exports", group_name="build", kinds={"json"}, description="The chat exports in data/. WeLoom only reads them."
)


class ImportConfig(dg.Config):
    paths: list[str] = []  # noqa: RUF012
    """Files or folders to import in place of data/."""
    reads_exports: bool = True


class MergeConfig(dg.Config):
    rebuild_all: bool = False
    """Derive every message again, not only the weeks that changed."""


class StyleConfig(dg.Config):
    use_api: bool = False
    """Also send a sample of the owner's messages to the model, to describe their tone and habits."""


def _run(workspace: Workspace, name: str, step: Callable[[Work], Figures]) -> Result:
    with plain_failures():
        return materialized(steps.run_step(workspace.settings, name, step, workspace.progress))


@dg.asset(
    deps=[exports], group_name="build", kinds={"python", "duckdb"}, code_version=DERIVATION,
    metadata=columns(
        platform="text: wechat, qq and so on",
        source_id="text: The chat's id in the export, where it has one",
        name="text: The chat's title",
        is_group="boolean: Whether it is a group",
    ),
)  # fmt: skip
def raw_sessions(context: dg.AssetExecutionContext, config: ImportConfig, workspace: Place) -> Result:
    """One chat of one new or changed export, parsed into staging. A bad file is named and left out."""
    paths = [Path(path) for path in config.paths] if config.reads_exports else None
    with plain_failures():
        finish_forgetting(workspace.settings, workspace.progress)
        if workspace.head_start:
            figures = workspace.head_start()
        else:
            figures = steps.start_build(workspace.settings, paths, workspace.progress)
    if paths is not None:
        # Nothing makes the exports, so without this they would show as missing for ever.
        context.log_event(dg.AssetMaterialization(exports.key, metadata={"files": figures["files offered"]}))
    return materialized(figures)


@dg.asset(
    deps=[raw_sessions], group_name="build", kinds=STAGED, code_version=DERIVATION,
    metadata=columns(
        message_id="integer: Kept for life, and cited as [m123]",
        chat_id="integer: Its chat",
        create_time="integer: Unix seconds",
        account_id="integer: Its sender; null for a notice",
        msg_type="text: The exporter's type",
        content="text: As exported",
    ),
)  # fmt: skip
def raw_messages(config: MergeConfig, workspace: Place) -> Result:
    """One message of a week that changed, after overlapping exports are merged with the record."""
    return _run(workspace, "raw_messages", lambda work: merging.merge_messages(work, rebuild_all=config.rebuild_all))


@dg.asset(
    deps=[raw_messages], group_name="build", kinds=STAGED, code_version=DERIVATION,
    metadata=columns(
        reason="integer: Why it is kept or dropped",
        quality="integer: 0 to 100",
        clean_text="text: Normalised, with secrets masked",
        clean_quoted="text: The words it quotes, kept apart from the sender's own",
    ),
)  # fmt: skip
def cleaned_messages(workspace: Place) -> Result:
    """One message, normalised, masked and scored, with the reason it is kept or dropped."""
    return _run(workspace, "cleaned_messages", deriving.clean_messages)


@dg.asset(
    deps=[cleaned_messages], group_name="build", kinds=STAGED, code_version=DERIVATION,
    metadata=columns(
        burst_id="integer: The first message of the speaker's burst",
        answers_id="integer: The burst that this one answers",
    ),
)  # fmt: skip
def turns(workspace: Place) -> Result:
    """One speaker's burst of bubbles, paired with what it answers. Every speaker has them."""
    return _run(workspace, "turns", deriving.build_turns)


@dg.asset(
    deps=[turns], group_name="build", kinds={"numpy", "duckdb"}, code_version=DERIVATION,
    metadata=columns(
        term="integer: A character, a pair of characters, or a word's stem",
        positions="blob: The messages that hold it, and through them the turns that answer it",
    ),
)  # fmt: skip
def term_indexes(workspace: Place) -> Result:
    """One term's postings over messages and turns, beside the tokens that FTS5 matches exact phrases by."""
    return _run(workspace, "term_indexes", deriving.index_terms)


@dg.asset(
    deps=[term_indexes], group_name="build", kinds={"sqlite"}, code_version=DERIVATION,
    metadata=columns(
        message_id="integer: Kept for life, and cited as [m123]",
        session_id="text: Its chat",
        create_time="integer: Unix seconds",
        msg_type="text: The exporter's type",
        content="text: As exported",
        is_self="boolean: Whether the owner sent it",
    ),
)  # fmt: skip
def serving_store(workspace: Place) -> Result:
    """One message in storage/weloom.sqlite, the record. All that was staged goes in as one transaction."""
    with plain_failures():
        return materialized(steps.finish_build(workspace.settings, workspace.progress))


@dg.asset(
    deps=[turns, serving_store], group_name="build", kinds={"polars", "json"}, code_version=DERIVATION,
    metadata=columns(
        habits="object: Length, bubbles a reply, punctuation and emoji",
        phrases="list: What sets the owner apart from the others",
        active_hours="list: The share of bubbles in each hour",
        by_contact="list: The habits toward each main contact",
        candidate_facts="list: Statements about the owner, with message ids",
    ),
)  # fmt: skip
def style_profile(config: StyleConfig, workspace: Place) -> Result:
    """How the owner writes, in storage/profile.json, measured over the whole history."""
    with plain_failures(), opened(workspace.settings.db_path, create=True) as db:
        figures = write_profile(db, workspace.settings)
        if config.use_api:
            from weloom_pipeline.reports.enrich import enrich_profile

            figures |= enrich_profile(workspace.settings)
        return materialized(figures)


ASSETS: list[dg.AssetsDefinition | dg.AssetSpec] = [
    exports,
    raw_sessions,
    raw_messages,
    cleaned_messages,
    turns,
    term_indexes,
    serving_store,
    style_profile,
]
