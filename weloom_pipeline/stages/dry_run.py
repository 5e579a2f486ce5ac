"""What an import would do, found without writing anything under storage/."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from weloom_pipeline.progress import Progress, silent
from weloom_pipeline.settings import Settings
from weloom_pipeline.stages.forgotten import withhold_forgotten
from weloom_pipeline.stages.identity import resolve
from weloom_pipeline.stages.merging import merged_batches
from weloom_pipeline.stages.parsing import parse_exports
from weloom_pipeline.stages.pending import offered_files
from weloom_pipeline.stages.work import StagedExport, StagedFile, State, Work
from weloom_pipeline.store.record import get_meta, opened, snapshot
from weloom_pipeline.store.staging import open_staging


def dry_run(settings: Settings, paths: Sequence[Path] = (), progress: Progress = silent) -> dict[str, Any]:
    """Read every export, known or not, and merge it with the archive as a build would. Needs no run lock."""
    offered = offered_files(settings, paths)
    with tempfile.TemporaryDirectory(prefix="weloom-") as scratch:
        # With no archive yet, the exports are still compared with each other, beside an empty one.
        record = settings.db_path if settings.db_path.exists() else Path(scratch, "empty.sqlite")
        with opened(record, create=True) as db, open_staging(Path(scratch, "staging.duckdb")) as staging:
            db.pragma("query_only", True)
            with snapshot(db):
                work = Work(settings, db, staging, State(get_meta(db, "revision")), progress)
                parse_exports(work, offered, skips_known=False)
                return {"files": len(offered), **_compare(work)}


def _compare(work: Work) -> dict[str, Any]:
    files = work.staging.get("files", list[StagedFile]) or []
    identities = resolve(work, files, work.staging.get("exports", list[StagedExport]) or [])
    counts = Counter(new=0, duplicate=0, conflicting=0, forgotten=withhold_forgotten(work, identities).rows)
    for merged in merged_batches(work, identities, get_meta(work.db, "next_block_id")):
        counts.update(new=merged.messages["export"].count(), duplicate=merged.duplicates, conflicting=merged.conflicts)
    no_time = sum(file.rows_read for file in files) - counts.total()
    counts.update(work.staging.get("refused events", dict[str, int]))
    first_new_chat = get_meta(work.db, "next_chat_id")
    return {
        **counts,
        "no_time": no_time,
        "new_chats": sum(chat_id >= first_new_chat for chat_id in identities.sessions),
        "rejected_files": [{"path": file.path, "reason": file.rejection} for file in files if file.rejection],
        "read_any": any(file.digest for file in files),
    }
