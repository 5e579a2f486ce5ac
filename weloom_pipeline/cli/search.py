"""Commands that search: `query` and `eval recall`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

if TYPE_CHECKING:
    from weloom_pipeline.search.results import Hit, Results
    from weloom_pipeline.store.messages import Message

app = typer.Typer()
evaluate = typer.Typer()

_MOST_HITS = 1000
_SHOWN_CHARACTERS = 240


@app.command()
def query(
    context: typer.Context,
    text: Annotated[list[str], typer.Argument(help="Words, a phrase or a question; - reads one a line from input.")],
    limit: Annotated[int, typer.Option(min=1, max=_MOST_HITS, help="How many messages.")] = 10,
    person: Annotated[str | None, typer.Option(help="Only the chats this person was in.")] = None,
    chat: Annotated[str | None, typer.Option(help="Only this chat.")] = None,
    speaker: Annotated[str | None, typer.Option(help="Only what this person said; `me` is you.")] = None,
    since: Annotated[str | None, typer.Option(help="From this date, such as 2024-05 or 去年春节.")] = None,
    until: Annotated[str | None, typer.Option(help="Up to the end of this date.")] = None,
    window: Annotated[int, typer.Option(min=0, max=50, help="Messages shown either side of a hit.")] = 1,
    show_trace: Annotated[
        bool, typer.Option("--show-trace", help="Show how the question was read and what each route added.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Search messages, reply samples, contacts and reports."""
    from weloom_pipeline.search.filters import named_filters
    from weloom_pipeline.search.searcher import Searcher
    from weloom_pipeline.store.record import opened

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        searcher = Searcher(db, settings)
        filters = named_filters(db, settings, person=person, chat=chat, speaker=speaker, since=since, until=until)
        reads_lines = text == ["-"]
        for question in sys.stdin if reads_lines else [" ".join(text)]:
            try:
                results = searcher.search(question.lstrip("\ufeff"), limit, filters, window)
            except WeLoomError as error:
                if not (reads_lines and as_json):
                    raise
                print_json({"messages": [], "turns": [], "contacts": [], "reports": [], "error": str(error)})
                continue
            if warning := results.trace.get("warning"):
                warn(str(warning))
            if as_json:
                fields = msgspec.structs.asdict(results)
                print_json({name: found for name, found in fields.items() if show_trace or name != "trace"})
            else:
                _show(results, settings, show_trace)
                sys.stdout.flush()


def _show(results: "Results", settings: Settings, show_trace: bool) -> None:
    if show_trace:
        say("How the question was read")
        for name, reading in results.trace.items():
            if reading:
                say(f"  {name}: {_listed(reading)}")
        say()
    if not results.messages:
        say("No message matches. Try other words, or fewer filters.\n")
    for number, hit in enumerate(results.messages, 1):
        say(f"{number}. [m{hit.message_id}] {clock(hit.create_time, settings)}  {_line(hit.chat)}")
        for message in (*hit.before, hit, *hit.after):
            say(f"   > {_line(hit.speaker)}: {_excerpt(hit)}" if message is hit else f"     {_spoken(message)}")
        if show_trace:
            say(
                f"   score {hit.score:.2f} = " + ", ".join(f"{route} {part:+.2f}" for route, part in hit.routes.items())
            )
        say()
    if results.turns:
        say("Reply samples")
    for turn in results.turns:
        say(f"  [m{turn.turn_id}] {clock(turn.create_time, settings)}{'  (typical)' * turn.is_typical}")
        for speaker, bubbles in ((turn.prompt_speaker, turn.prompt), (turn.speaker, turn.bubbles)):
            say(f"     {_line(speaker)}: {_line(' / '.join(bubbles))}")
    for contact in results.contacts:
        aliases = f", also {_line(', '.join(contact.aliases))}" if contact.aliases else ""
        say(f"\nContact {_line(contact.name)} (p{contact.person_id}{aliases}), messages: {contact.message_count:,}")
        for hint in contact.hints:
            say(f"  {_line(hint)}")
        for message in contact.recent:
            say(f"  [m{message.message_id}] {clock(message.create_time, settings)}  {_line(message.text)}")
    for passage in results.reports:
        say(f"\nReport on {_line(passage.display_name)}: {_line(passage.title)}")
        say("\n".join(f"  {line}" for line in passage.text.splitlines()))


def _listed(reading: object) -> str:
    if isinstance(reading, Mapping):
        return ", ".join(f"{name} ({_listed(detail)})" for name, detail in reading.items())
    return ", ".join(reading) if isinstance(reading, list) else str(reading)


def _line(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"


def _spoken(message: "Message") -> str:
    return f"{_line(message.speaker)}: {_line(message.text)}"


def _excerpt(hit: "Hit") -> str:
    """A long message is shown from just before its first match."""
    first = hit.highlights[0][0] if hit.highlights else 0
    shown = _line(hit.text) if first < _SHOWN_CHARACTERS - 40 else f"…{_line(hit.text[first - 40 :])}"
    return shown if hit.is_speech else f"[{hit.kind}] {shown}"


@evaluate.command()
def recall(
    context: typer.Context,
    questions: Annotated[Path, typer.Argument(help='JSON lines of {"question", "evidence": ["m12" or a Unix time]}.')],
    k: Annotated[
        list[int] | None, typer.Option("--k", min=1, max=_MOST_HITS, help="Hits that count; 5 and 10 by default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score search on your own questions: the share of their evidence among the first K messages."""
    from weloom_pipeline.search.evaluation import read_questions, score
    from weloom_pipeline.search.searcher import Searcher
    from weloom_pipeline.store.record import opened

    settings, labelled = settings_for(context), read_questions(questions)
    with opened(settings.db_path) as db, progress_bar() as progress:
        scores = score(Searcher(db, settings), labelled, sorted(set(k or (5, 10))), progress)
    if as_json:
        print_json(scores)
        return
    for name, shares in {f"{scores.questions} questions": scores.recall, **scores.by_category}.items():
        say(f"{name:28}" + "  ".join(f"recall@{cut} {share:5.1f}" for cut, share in shares.items()))
    say(f"The median search took {scores.median_milliseconds} ms.")
    if scores.missed:
        say(f"{len(scores.missed)} found none of their evidence; --json lists them.")
