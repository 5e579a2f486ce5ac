"""The status board: one partition a contact, green once its report is written and red if that failed."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import dagster as dg

from weloom_pipeline.defs.describing import columns

if TYPE_CHECKING:
    from weloom_pipeline.reports.ledger import Entry
    from weloom_pipeline.reports.subjects import Subject

BOARD = "contact_report"
# Dagster takes longer to store one event than a report takes to write by rule, and cannot store several at once.
MOST_SHOWN = 500

# Nothing executes it: a run a partition would cost more than most reports do, and no job could do its first run.
contact_report = dg.AssetSpec(
    BOARD, deps=["contact_reports"], group_name="analyze", kinds={"markdown"}, code_version="1",
    partitions_def=dg.DynamicPartitionsDefinition(name=BOARD),
    description=f"The status of the reports on the {MOST_SHOWN} people and groups with the most messages, and of any "
    "other that has failed. A red one failed: its cause is under View logs, and in the check every_contact_reported. "
    "Materialize contact_reports again to retry only those.",
    metadata=columns(
        writer="text: The model, or by rule",
        messages="integer: In its chats",
        cost="float: Of all its calls",
        path="text: Its file, in the reports folder",
    ),
)  # fmt: skip


def partition_key(name: str, report_key: str) -> str:
    """A readable name without what Dagster reserves, and the key that keeps equal names apart."""
    readable = " ".join(re.sub(r"\.{2,}|[\x00-\x1f\x7f|,\[\]]", " ", name).split())
    return f"{readable[:40]} ({report_key})".strip()


class Board:
    def __init__(
        self, context: dg.AssetExecutionContext, subjects: Sequence["Subject"], entries: Mapping[str, "Entry"]
    ) -> None:
        """`subjects` come largest first."""
        self._context, self._entries = context, entries
        self._keys = {subject.key: partition_key(subject.name, subject.key) for subject in subjects}
        instance, wanted = context.instance, set(self._keys.values())
        known = set(instance.get_dynamic_partitions(BOARD))
        for key in known - wanted:
            instance.delete_dynamic_partition(BOARD, key)
        added = [key for key in list(self._keys.values())[:MOST_SHOWN] if key not in known]
        instance.add_dynamic_partitions(BOARD, added)
        self._listed = known.union(added)
        self._failed_before = {key for key, entry in entries.items() if entry.failure}
        self._shown = instance.get_materialized_partitions(contact_report.key)

    def show(self, entry: "Entry") -> None:
        key = self._keys[entry.key]
        if key not in self._listed:
            if not entry.failure:
                return
            self._context.instance.add_dynamic_partitions(BOARD, [key])
        self._shown.add(key)
        # The UI goes by a partition's latest planned run, so a repair is planned too, or the old alert would stay.
        if entry.failure or entry.key in self._failed_before:
            self._plan(key)
        if entry.failure:
            self._context.log.error("The report on %s failed. %s", key, entry.failure)
            self._context.log_event(dg.AssetObservation(BOARD, partition=key, metadata={"cause": entry.failure}))
            return
        metadata: dict[str, str | float] = {
            "writer": entry.author,
            "messages": entry.messages, "calls": entry.calls, "input tokens": entry.input_tokens,
            "output tokens": entry.output_tokens, "cost": float(entry.cost), "dropped": sum(entry.dropped.values()),
            "passages skipped": len(entry.gaps), "path": entry.path,
        }  # fmt: skip
        self._context.log_event(dg.AssetMaterialization(BOARD, partition=key, metadata=metadata))

    def show_the_rest(self) -> None:
        """Reports that this instance has not heard of, as after a restore."""
        for report_key, key in self._keys.items():
            if key not in self._shown and (entry := self._entries.get(report_key)) and not entry.failure:
                self.show(entry)

    def _plan(self, key: str) -> None:
        """Red means planned but not materialized in a run that failed. Dagster has no public way to plan one."""
        from dagster._core.events import AssetMaterializationPlannedData

        context = self._context
        planned = dg.DagsterEvent.build_asset_materialization_planned_event(
            context.job_name, context.op_execution_context.get_step_execution_context().step.key,
            AssetMaterializationPlannedData(contact_report.key, partition=key),
        )  # fmt: skip
        context.instance.report_dagster_event(planned, context.run.run_id)
