"""Commands of the living memory: `weloom memory ...`."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import msgspec
import typer

from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.memory.model import Decision, Domain, Memory, MemoryKind, Space
from weloom_pipeline.store.partitions import chosen_partition
from weloom_pipeline.store.record import opened

if TYPE_CHECKING:
    from weloom_pipeline.store.messages import Message

app = typer.Typer()
memory = typer.Typer(no_args_is_help=True)
app.add_typer(memory, name="memory")

Shape = TypeVar("Shape")
Limit = Annotated[int, typer.Option(min=1, max=10**9)]
MemoryId = Annotated[int, typer.Argument(min=1, max=2**53)]
AnyId = Annotated[str, typer.Argument(metavar="ID", help="A memory's number, an event's id, or a message such as m12.")]


@memory.callback()
def options(
    context: typer.Context,
    persona: Annotated[str | None, typer.Option(help="Overrides WELOOM_MEMORY_PERSONA.")] = None,
    project: Annotated[str | None, typer.Option(help="Overrides WELOOM_MEMORY_PROJECT.")] = None,
) -> None:
    """What is known, kept current: record, recall, correct and resume."""
    context.obj = context.obj | {"WELOOM_MEMORY_PERSONA": persona, "WELOOM_MEMORY_PROJECT": project}


def _space(context: typer.Context, *, create: bool = False) -> Space:
    from weloom_pipeline.memory.audit import flush

    settings = settings_for(context)
    partition = chosen_partition(settings)
    db = context.with_resource(opened(settings.db_path, create=create))
    # A recall that met a build is logged once its answer has been printed.
    context.call_on_close(lambda: flush(db, wait=True))
    return Space(db, settings, partition)


def _load(path: Path, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=shape)
    except UnicodeDecodeError:
        raise WeLoomError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except msgspec.DecodeError as error:
        raise WeLoomError(f"{path} is not as expected: {error}. See docs/memory.md.") from None


def _either(wanted: str) -> tuple[int | None, str | None]:
    return (int(wanted), None) if wanted.isascii() and wanted.isdigit() and len(wanted) < 16 else (None, wanted)


def _show(result: object, as_json: bool, lines: Callable[[], Iterable[str]]) -> None:
    if as_json:
        print_json(result)
    else:
        say("\n".join(lines()) or "Nothing.")
        sys.stdout.flush()


def _memory_line(space: Space, found: Memory) -> str:
    since, until = (clock(time, space.settings)[:10] if time else "" for time in (found.valid_from, found.valid_until))
    status = "" if found.status == "active" else f", {found.status} {until}".rstrip()
    return f"{found.memory_id:>5}  {found.text}  [{found.kind}, {found.domain}, since {since}{status}]"


def _found_lines(space: Space, memories: Iterable[Memory], messages: Iterable["Message"]) -> Iterator[str]:
    yield from (_memory_line(space, found) for found in memories)
    for message in messages:
        speaker = "me" if message.is_self else message.speaker
        yield f"[m{message.message_id}] {clock(message.create_time, space.settings)} {speaker}: {message.text}"


def _decision_line(space: Space, decision: Decision) -> str:
    outcome = f"{decision.action} ({decision.reason})"
    if decision.memory is None:
        return outcome
    quote = decision.memory.evidence[-1]
    return f"{outcome} {_memory_line(space, decision.memory).strip()}" + (
        f" [m{quote.message_id}]" * bool(quote.message_id)
    )


@memory.command()
def record(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="The words, or - to read them from standard input.")],
    role: Literal["user", "assistant", "tool", "system"] = "user",
    category: Literal["conversation", "persona", "reference"] = "conversation",
    event_id: Annotated[str | None, typer.Option(help="Makes recording it again harmless.")] = None,
    session: str = "default",
    source: str = "shell",
    at: Annotated[str | None, typer.Option(help="When it was said; now if left out.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save a message and remember what it says."""
    from weloom_pipeline.memory import embedding, recording, service, times

    space = _space(context, create=True)
    when = times.read_time(at, space.settings.zone) if at else None
    words = sys.stdin.read() if text == "-" else text
    event = recording.Event(text=words, role=role, category=category, event_id=event_id, occurred_at=when)
    result = service.memorize(space, [event], source, session)
    heading = f"{'Saved' if result.recorded[0].is_new else 'Already saved'} as m{result.recorded[0].message_id}."
    _show(result, as_json, lambda: [heading, *(_decision_line(space, made) for made in result.decisions)])
    if failure := result.model_error or embedding.catch_up(space):
        warn(f"A model failed, so local methods stood in: {failure}")


@memory.command()
def recall(
    context: typer.Context,
    query: str,
    limit: Annotated[int, typer.Option(min=1, max=100)] = 5,
    domain: Annotated[Domain | None, typer.Option(help="Prefer this domain.")] = None,
    as_of: Annotated[str | None, typer.Option(help="What was true at this time.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Closed versions too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find memories, and the archive's messages beside them."""
    from weloom_pipeline.memory import recall, times

    space = _space(context)
    when = times.read_time(as_of, space.settings.zone) if as_of else None
    question = recall.Question(query=query, top_k=limit, primary_domain=domain, as_of=when, history=history)
    found = recall.recall(space, question)
    _show(found, as_json, lambda: _found_lines(space, found.memories, found.messages))


@memory.command()
def read(context: typer.Context, wanted: AnyId, as_json: AsJson = False) -> None:
    """Show a memory in full or a message, with the original words around it."""
    from weloom_pipeline.memory import service

    space = _space(context)
    found = service.read(space, *_either(wanted))
    _show(found, as_json, lambda: _found_lines(space, found.memories, found.messages))


@memory.command("list")
def browse(
    context: typer.Context,
    kind: MemoryKind | None = None,
    domain: Domain | None = None,
    history: Annotated[bool, typer.Option("--history", help="Closed versions too.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List memories, newest first."""
    from weloom_pipeline.memory import editing

    space = _space(context)
    page = editing.browse(space, kind, domain, "all" if history else "active", limit=limit)
    _show(page, as_json, lambda: (_memory_line(space, one) for one in page.memories))


@memory.command()
def history(context: typer.Context, memory_id: MemoryId, as_json: AsJson = False) -> None:
    """Show every version of a memory."""
    from weloom_pipeline.memory import editing

    space = _space(context)
    versions = editing.history(space, memory_id)
    _show({"memories": versions}, as_json, lambda: (_memory_line(space, one) for one in versions))


@memory.command()
def correct(
    context: typer.Context,
    memory_id: MemoryId,
    text: Annotated[str | None, typer.Argument(help="What it should say.")] = None,
    status: Literal["active", "done", "cancelled", "archived"] | None = None,
    as_json: AsJson = False,
) -> None:
    """Correct a memory's text, or change its status."""
    from weloom_pipeline.memory import editing

    space = _space(context)
    corrected = editing.correct(space, memory_id, editing.Changes(text=text, status=status))
    _show(corrected, as_json, lambda: [_memory_line(space, corrected)])


@memory.command()
def forget(context: typer.Context, wanted: AnyId, as_json: AsJson = False) -> None:
    """Erase a memory, or all that were drawn from one message."""
    from weloom_pipeline.memory import editing

    gone = editing.delete(_space(context), *_either(wanted))
    hints = [f"To erase the words too: weloom forget --message m{number}" for number in gone.message_ids]
    _show(gone, as_json, lambda: [f"Memories erased: {len(gone.memory_ids)}.", *hints])


@memory.command()
def derive(
    context: typer.Context,
    event: Annotated[str, typer.Argument(help="The event's id, or a message such as m12.")],
    text: Annotated[str, typer.Argument(help="What to remember.")],
    quote: Annotated[str | None, typer.Option(help="The exact words behind it; the whole message if left out.")] = None,
    kind: MemoryKind | None = None,
    domain: Domain | None = None,
    subject: str | None = None,
    key: str | None = None,
    trigger: Annotated[str | None, typer.Option(help="A habit's topics, comma-separated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a memory that you have checked against a message."""
    from weloom_pipeline.memory import editing

    space = _space(context)
    made = editing.add(
        space, text, event_id=event, quote=quote, kind=kind, domain=domain, subject=subject, key=key, trigger=trigger
    )
    if made.memory is None:
        raise WeLoomError(f"Nothing was added: {made.reason.replace('_', ' ')}. Check it with `weloom memory read`.")
    _show(made, as_json, lambda: [_decision_line(space, made)])


@memory.command()
def extract(
    context: typer.Context,
    limit: Limit = 20,
    chat: Annotated[str | None, typer.Option(help="Only this chat.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Take the messages that failed before.")] = False,
    as_json: AsJson = False,
) -> None:
    """Extract a batch of imported messages. With a model configured, each is sent to it."""
    from weloom_pipeline.memory import embedding, queue
    from weloom_pipeline.store.people import find_chat

    space = _space(context)
    with progress_bar() as progress:
        chat_id = find_chat(space.db, chat).chat_id if chat else None
        batch = queue.extract_pending(space, limit, retry=retry, chat_id=chat_id, progress=progress)
    pending = queue.overview(space).pending
    lines = [_decision_line(space, made) for made in batch.decisions if made.memory]
    lines.append(f"Read {batch.processed} messages; {batch.failed} failed and {pending} are pending.")
    _show(msgspec.structs.asdict(batch) | {"pending": pending}, as_json, lambda: lines)
    if failure := batch.model_error or embedding.catch_up(space):
        warn(f"A model failed, so local methods stood in: {failure} Add --retry to ask it again.")


@memory.command()
def persona(
    context: typer.Context,
    file: Annotated[Path | None, typer.Option(help="Save this JSON file as the next version.")] = None,
    history: Annotated[bool, typer.Option("--history", help="Show every version.")] = False,
) -> None:
    """Show or set the core persona. Nothing else can change it."""
    from weloom_pipeline.memory import continuity

    space = _space(context, create=bool(file))
    if file:
        continuity.set_persona(space, _load(file, continuity.Persona))
    if not (versions := continuity.personas(space)):
        raise WeLoomError(f"{space.partition.persona} has no core persona yet. Save one with --file.")
    print_json({"versions": versions} if history else versions[-1])


@memory.command()
def checkpoint(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="JSON with goal, completed, pending, constraints and next_step.")],
    covered_event: Annotated[str | None, typer.Option(help="The last event that the state covers.")] = None,
    session: Annotated[str | None, typer.Option(help="That event's session.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save where a piece of work stands."""
    from weloom_pipeline.memory import continuity

    state = _load(file, continuity.TaskState)
    saved = continuity.checkpoint(_space(context, create=True), state, covered_event, session)
    _show(saved, as_json, lambda: [f"Saved checkpoint {saved.checkpoint_id}."])


@memory.command()
def resume(
    context: typer.Context,
    query: str = "",
    budget: Annotated[int, typer.Option(min=1, help="Tokens.")] = 2000,
    as_json: AsJson = False,
) -> None:
    """Print the persona, the last checkpoint and the relevant memories, to paste into a new session."""
    from weloom_pipeline.memory import continuity

    resumed = continuity.resume(_space(context), query, budget)
    _show(resumed, as_json, resumed.context.splitlines)


@memory.command()
def dream(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Do the nightly upkeep now."""
    from weloom_pipeline.memory import dreaming

    done = dreaming.dream(_space(context), dreaming.Chores(dry_run=dry_run))
    _show(done, as_json, lambda: (f"{reason}: {count}" for reason, count in done.counts.items()))


@memory.command()
def audit(context: typer.Context, limit: Limit = 50, as_json: AsJson = False) -> None:
    """Show recent decisions, skips and recalls."""
    from weloom_pipeline.memory.audit import recent

    space = _space(context)
    page = recent(space, limit)
    lines = (f"{clock(e.time, space.settings)} {e.action} ({e.reason}) {e.query or e.text or ''}" for e in page.entries)
    _show(page, as_json, lambda: lines)


@memory.command()
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Count what is remembered and what waits."""
    from weloom_pipeline.memory.queue import overview

    now = overview(_space(context))
    counts = f"{now.memories} memories. Messages: {now.pending} pending, {now.queued} queued, {now.failed} failed."
    _show(now, as_json, lambda: [counts, f"Partitions: {', '.join(map(str, now.partitions))}"])
