"""The living memory's assets: extraction on request, and the nightly dream."""

from collections import Counter

import dagster as dg

from weloom_pipeline.defs.build import Place, Result, serving_store
from weloom_pipeline.defs.describing import columns, materialized, plain_failures
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.partitions import all_partitions, chosen_partition
from weloom_pipeline.store.record import opened

VERSION = "1"


class ExtractConfig(dg.Config):
    limit: int | None = None
    """How many messages to read: 20, or none when the asset is only swept along by Materialize all."""
    persona: str = ""
    project: str = ""
    retry: bool = False


class DreamConfig(dg.Config):
    dry_run: bool = False


@dg.asset(
    deps=[serving_store], group_name="memory", kinds={"sqlite"}, code_version=VERSION,
    metadata=columns(
        memory_id="integer: One version of one thing known",
        kind="text: fact, preference, event, task, habit or summary",
        text="text: What is known",
        valid_from="integer: When it became true",
        status="text: active, or how it was closed",
    ),
)  # fmt: skip
def memories(context: dg.AssetExecutionContext, config: ExtractConfig, workspace: Place) -> Result:
    """One thing known. Materialize it by itself to extract the next `limit` messages, by the model if one is set."""
    from weloom_pipeline.memory import embedding, queue
    from weloom_pipeline.memory.model import Space

    settings = workspace.settings
    # Imported history stays pending until the user asks for it, which pressing Materialize all is not.
    is_swept_along = serving_store.key in context.job_def.asset_layer.selected_asset_keys
    limit = config.limit if config.limit is not None else 0 if is_swept_along else 20
    with plain_failures(), opened(settings.db_path, create=True) as db:
        space = Space(db, settings, chosen_partition(settings, config.persona, config.project))
        batch = queue.extract_pending(space, limit, retry=config.retry, progress=workspace.progress)
        failure = batch.model_error or embedding.catch_up(space)
        figures = {"messages read": batch.processed, "failed": batch.failed, "decisions": batch.actions}
        now = queue.overview(space)
    warning = {"model failure": failure} if failure else {}
    return materialized(figures | {"pending": now.pending, "memories": now.memories} | warning)


@dg.asset(
    deps=[memories], group_name="memory", kinds={"sqlite"}, code_version=VERSION,
    metadata=columns(
        action="text: delete, merge, update, expire or fold, as the audit log has it",
        reason="text: sensitive, garbled, duplicate, conflict, expired or folded",
        memory_id="integer: The memory that stays, if one does",
        related="json: The memories that were erased or closed",
    ),
)  # fmt: skip
def memory_upkeep(config: DreamConfig, workspace: Place) -> Result:
    """The dream, in every partition: fragments are folded, duplicates and conflicts settled, stale items expired."""
    from weloom_pipeline.memory.dreaming import Chores, dream
    from weloom_pipeline.memory.model import Space

    changed: Counter[str] = Counter()
    with plain_failures(), opened(workspace.settings.db_path, create=True) as db:
        for partition in all_partitions(db).values():
            changed.update(dream(Space(db, workspace.settings, partition), Chores(dry_run=config.dry_run)).counts)
    return materialized({"would change" if config.dry_run else "changed": dict(changed)})


def definitions(settings: Settings) -> dg.Definitions:
    extract = dg.define_asset_job("extract_memories", [memories], description="Extract a batch of imported messages.")
    dream = dg.define_asset_job("dream", [memory_upkeep], description="Tidy the memories. Messages are never touched.")
    nightly = dg.ScheduleDefinition(
        name="nightly_dream",
        job=dream,
        cron_schedule="0 22 * * *",
        execution_timezone=settings.zone.key,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Dream each evening, while a laptop is still open. It calls no chat model unless you allow that.",
    )
    return dg.Definitions(assets=[memories, memory_upkeep], jobs=[extract, dream], schedules=[nightly])
