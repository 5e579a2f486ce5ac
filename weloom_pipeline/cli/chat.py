"""Commands: chat, and eval twin."""

from typing import TYPE_CHECKING, Annotated

import typer

from weloom_pipeline.cli.common import AsJson, clock, print_json, progress_bar, say, settings_for
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.record import Connection, opened

if TYPE_CHECKING:
    from weloom_pipeline.twin.records import Casting

app = typer.Typer()
evaluate = typer.Typer()

As = Annotated[str | None, typer.Option("--as", metavar="PERSON", help="Whose twin; by default yours.")]
_LARGEST_ID = 2**63 - 1
_ROWS = {"real": "the real replies", "twin": "twin", "no_persona": "no persona", "own_earlier": "own earlier replies"}


@app.command()
def chat(
    context: typer.Context,
    once: Annotated[str | None, typer.Option(metavar="TEXT", help="Say this, print the reply and end.")] = None,
    person: As = None,
    listener: Annotated[
        str | None, typer.Option("--with", metavar="PERSON", help="Who is speaking to them; by default you.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The person as they were on this day.")] = None,
    resume: Annotated[str | None, typer.Option(metavar="ID", help="Go on with a conversation, or `last`.")] = None,
    show_list: Annotated[bool, typer.Option("--list", help="List saved conversations.")] = False,
    delete: Annotated[
        int | None, typer.Option(metavar="ID", min=0, max=_LARGEST_ID, help="Delete a conversation and its memories.")
    ] = None,
    corrections: Annotated[bool, typer.Option("--corrections", help="List a twin's corrections.")] = False,
    delete_correction: Annotated[
        int | None, typer.Option(metavar="ID", min=0, max=_LARGEST_ID, help="Delete a correction.")
    ] = None,
    show_trace: Annotated[bool, typer.Option("--show-trace", help="Show searches, evidence, tokens and time.")] = False,
    disable_tool_calls: Annotated[bool, typer.Option("--disable-tool-calls", help="Retrieve locally only.")] = False,
    max_tool_rounds: Annotated[int | None, typer.Option(help="Overrides WELOOM_CHAT_MAX_TOOL_ROUNDS.")] = None,
    as_json: AsJson = False,
) -> None:
    """Talk to a simulation of yourself, or of a contact."""
    from weloom_pipeline.cli.chatting import Terminal
    from weloom_pipeline.twin import conversations
    from weloom_pipeline.twin import corrections as fixes
    from weloom_pipeline.twin.persona import cast

    settings = settings_for(context, WELOOM_CHAT_MAX_TOOL_ROUNDS=0 if disable_tool_calls else max_tool_rounds)
    with opened(settings.db_path) as db:
        casting = cast(db, settings, person, listener, until)
        only = None if person is None else casting.person_id
        if delete is not None:
            conversations.delete_conversation(db, delete)
            _say_deleted("conversation", delete, as_json)
        elif delete_correction is not None:
            fixes.delete_correction(db, delete_correction)
            _say_deleted("correction", delete_correction, as_json)
        elif show_list:
            _list_conversations(db, settings, only, as_json)
        elif corrections:
            _list_corrections(db, casting.person_id, as_json)
        else:
            where = casting if resume is None else _resumed(db, resume, only, casting)
            terminal = Terminal(db, settings, where, show_trace=show_trace, as_json=as_json)
            if once is None:
                terminal.converse()
            else:
                terminal.answer_once(once)


def _say_deleted(kind: str, number: int, as_json: bool) -> None:
    if as_json:
        print_json({"deleted": number})
    else:
        say(f"Deleted {kind} {number}.")


def _resumed(db: Connection, wanted: str, person_id: int | None, casting: "Casting") -> int:
    from weloom_pipeline.twin.conversations import get_conversation, list_conversations

    if wanted == "last":
        found = list_conversations(db, person_id, 1)
    else:
        found = [get_conversation(db, int(wanted))] if wanted.isdecimal() and int(wanted) <= _LARGEST_ID else []
    if not found:
        raise WeLoomError("There is no such conversation to resume. See `weloom chat --list`.")
    (saved,) = found
    saved.check_casting(person_id, casting.with_id, casting.until)
    return saved.conversation_id


def _list_conversations(db: Connection, settings: Settings, person_id: int | None, as_json: bool) -> None:
    from weloom_pipeline.twin.conversations import list_conversations

    found = list_conversations(db, person_id, limit=-1)
    if as_json:
        print_json({"conversations": found})
        return
    for saved in found:
        twin = f"{saved.name} until {saved.until}" if saved.until else saved.name
        when = clock(saved.updated_at, settings)
        say(f"{saved.conversation_id:>4}  {when}  {twin} ({saved.exchanges})  {saved.title}")
    if not found:
        say("No conversation is saved. Start one with `weloom chat`.")


def _list_corrections(db: Connection, person_id: int, as_json: bool) -> None:
    from weloom_pipeline.twin.corrections import list_corrections

    found = list_corrections(db, person_id)
    if as_json:
        print_json({"corrections": found})
        return
    for fix in found:
        say(f"{fix.correction_id:>4}  {fix.prompt}  ✗ {fix.rejected}" + (f"  ✓ {fix.better}" if fix.better else ""))
    if not found:
        say("This twin has no corrections. Type /no after a reply to add one.")


@evaluate.command()
def twin(
    context: typer.Context,
    person: As = None,
    limit: Annotated[int, typer.Option(min=1, max=500, help="Replies to hold back; each costs 2 to 4 calls.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Compare a twin's replies with a person's latest real ones, which it is not shown."""
    from weloom_pipeline.twin import likeness
    from weloom_pipeline.twin.persona import cast

    settings = settings_for(context)
    with opened(settings.db_path) as db, progress_bar() as progress:
        result = likeness.evaluate(db, settings, cast(db, settings, person, None, None).person_id, limit, progress)
    if as_json:
        print_json(result)
        return
    say(f"{result.name}: {result.replies} real replies, held back from {clock(result.held_from, settings)}.")
    say(f"{'':20}{'characters':>11}{'bubbles':>9}   |{'length':>8}{'bubbles':>9}{'marks':>7}{'n-grams':>9}")
    for name, row in result.rows.items():
        scores = f"{row.length_score:8.2f}{row.bubble_score:9.2f}{row.mark_score:7.2f}{row.overlap_score:9.2f}"
        say(f"{_ROWS[name]:20}{row.characters:11.1f}{row.bubbles:9.1f}   |{scores}")
    say("Left: the mean reply. Right: likeness to the real reply, from 0 to 1.")
    if result.failed:
        say(f"{result.failed} more were left out of every row, because a call for them failed.")
    if result.model is None:
        say("No model is configured, so the twin was not measured. Set AI_API_KEY in .env.")
    else:
        paid = f"{result.usage.calls} new calls, about {settings.ai.currency}{result.cost:.2f}"
        say(f"Model: {result.model}; {paid}.")
