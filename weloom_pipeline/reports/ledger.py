"""What stands in each report file: its inputs, its writer, its price and its hash."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from weloom_pipeline.reports.notes import Gap
from weloom_pipeline.reports.subjects import ReportKind, Subject
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import write_text
from weloom_pipeline.store.record import Connection, rows, value

INDEX_FILE, ROUNDS_FOLDER, FAILURES_FOLDER, SET_ASIDE_FOLDER = (
    "report_index.json", "merge_rounds", "work/failures", "work/set_aside",
)  # fmt: skip
REPORT_PATTERNS = ("main_report.md", "persona_profile.md", "person_reports/*.md", "personas/*.md")


class Entry(Struct, frozen=True, kw_only=True):
    key: str
    kind: ReportKind
    name: str
    person_id: int | None
    chat_id: int | None
    """Set where the report is about a chat rather than a person."""
    path: str
    """Relative to the reports folder."""
    sha256: str
    written_at: int

    source_chats: tuple[int, ...]
    source_since: int
    source_until: int
    messages: int
    fingerprint: str
    """Of those messages."""
    owner_accounts: tuple[int, ...] = ()
    """Whose messages it read as the owner's."""
    root: str | None
    """The key of the note whose claims it shows."""

    writer: Literal["model", "local"]
    model: str | None = None
    prompts: dict[str, str] = {}
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    dropped: dict[str, int] = {}
    gaps: list[Gap] = []
    failure: str | None = None
    """Why its last try failed."""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.key})"

    @property
    def author(self) -> str:
        return self.model if self.model and self.writer == "model" else "by rule, without a model"

    def mistakes_owner(self, former_owners: Iterable[int]) -> bool:
        """Whether its "I" is someone who has since turned out not to be the owner."""
        return any(account in self.owner_accounts for account in former_owners)


def report_path(subject: Subject) -> str:
    """Named by key: a display name can change, repeat, or be no valid file name."""
    if subject.kind == "persona":
        return f"personas/p{subject.person_id}.md" if subject.person_id else "persona_profile.md"
    return "main_report.md" if subject.kind == "main" else f"person_reports/{subject.key}.md"


def load_entries(db: Connection) -> dict[str, Entry]:
    decode = msgspec.json.Decoder(Entry).decode
    return {key: decode(entry) for key, entry in rows(db, "select report_key, entry from report_entries order by 1")}


def load_entry(db: Connection, key: str) -> Entry | None:
    stored = value(db, "select entry from report_entries where report_key = ?", key)
    return msgspec.json.decode(stored, type=Entry) if stored else None


def save_entry(db: Connection, entry: Entry) -> None:
    db.execute("insert or replace into report_entries values (?, ?)", (entry.key, msgspec.json.encode(entry).decode()))


def delete_entry(db: Connection, key: str) -> None:
    db.execute("delete from report_entries where report_key = ?", (key,))


def read_markdown(path: Path) -> str | None:
    """A report as an editor may have saved it: a BOM or CRLF is no edit."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None


def digest(markdown: str) -> str:
    return hashlib.sha256(markdown.encode()).hexdigest()


def set_aside(settings: Settings, path: Path) -> None:
    """Keep a file that is about to go but cannot be made again, such as one that the user edited."""
    if (markdown := read_markdown(path)) is not None:
        write_text(settings.reports_dir / SET_ASIDE_FOLDER / f"{path.stem}-{digest(markdown)[:8]}.md", markdown)


def write_json(path: Path, content: object) -> None:
    write_text(path, msgspec.json.format(msgspec.json.encode(content)).decode() + "\n")


def write_index(db: Connection, settings: Settings) -> dict[str, Entry]:
    entries = load_entries(db)
    content = {"version": 1, "currency": settings.ai.currency, "reports": list(entries.values())}
    write_json(settings.reports_dir / INDEX_FILE, content)
    return entries
