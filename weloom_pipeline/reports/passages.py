"""Cut reports into the passages that search reads."""

import json
from collections.abc import Iterator

from weloom_pipeline.reports.claims import cited_ids
from weloom_pipeline.reports.ledger import Entry, load_entries, load_entry, read_markdown
from weloom_pipeline.reports.subjects import MAIN, persona_key
from weloom_pipeline.search.passages import save_postings
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, get_meta, opened, rows, set_meta, transaction, value

_PASSAGE_CHARACTERS = 900
_COLUMNS = "report_kind, person_id, chat_id, display_name, title, content, path, source_chats, source_until"
Row = tuple[str, int | None, int | None, str, str, str, str, str, int]


def reindex_reports(settings: Settings) -> None:
    """Fill `report_chunks` again from the report files."""
    with opened(settings.db_path) as db:
        index_passages(db, settings)


def index_passages(db: Connection, settings: Settings) -> int:
    """Rewrite the passages of the reports that changed, and return how many there are in all."""
    with transaction(db):
        entries = load_entries(db).values()
        paths = {path for (path,) in rows(db, "select distinct path from report_chunks")}
        for path in paths - {entry.path for entry in entries}:
            replace_passages(db, path, [])
        for entry in entries:
            wanted = passages_of(entry, read_markdown(settings.reports_dir / entry.path) or "")
            if wanted != stored_passages(db, entry):
                replace_passages(db, entry.path, wanted)
        save_postings(db)
        return int(value(db, "select count(*) from report_chunks"))


def passages_of(entry: Entry, markdown: str) -> list[Row]:
    about, sources = (entry.kind, entry.person_id, entry.chat_id, entry.name), json.dumps(entry.source_chats)
    return [
        (*about, title or entry.name, text, entry.path, sources, entry.source_until) for title, text in _cut(markdown)
    ]


def entry_of_passage(db: Connection, chunk_id: int) -> Entry | None:
    statement = "select report_kind, person_id, chat_id from report_chunks where chunk_id = ?"
    for kind, person_id, chat_id in rows(db, statement, chunk_id):
        key = f"c{chat_id}" if person_id is None else f"p{person_id}"
        return load_entry(db, {"main": MAIN, "persona": persona_key(person_id)}.get(kind, key))
    return None


def stored_passages(db: Connection, entry: Entry) -> list[Row]:
    return rows(db, f"select {_COLUMNS} from report_chunks where path = ? order by chunk_id", entry.path)


def replace_passages(db: Connection, path: str, passages: list[Row]) -> None:
    db.execute("delete from report_chunks where path = ?", (path,))
    db.executemany(f"insert into report_chunks ({_COLUMNS}) values (?, ?, ?, ?, ?, ?, ?, ?, ?)", passages)
    set_meta(db, "reports_revision", (get_meta(db, "reports_revision") or 0) + 1)


def _cut(markdown: str) -> Iterator[tuple[str, str]]:
    """Whole claims under their section's title. A line that cites nothing is no evidence, and is left out."""
    title, lines = "", list[str]()
    for line in [*markdown.splitlines(), "#"]:
        if lines and (line.startswith("#") or sum(map(len, lines)) + len(line) > _PASSAGE_CHARACTERS):
            yield title, "\n".join(lines)
            lines = []
        if line.startswith("#"):
            title = line.lstrip("# ")
        elif cited_ids(line) and not line.startswith(">"):
            lines.append(line)
