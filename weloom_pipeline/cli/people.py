"""`weloom people`: who is in the archive, and which accounts are one person."""

from typing import Annotated

import typer

from weloom_pipeline.cli.common import AsJson, print_json, say, settings_for, warn
from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.owner import owner_questions
from weloom_pipeline.store.people import Listing, find_accounts, find_person, list_people, suggested_links
from weloom_pipeline.store.record import opened, rows
from weloom_pipeline.vocabulary import OWNER

app = typer.Typer()
people = typer.Typer(help="List people, link their accounts, add aliases, and say which accounts are yours.")
app.add_typer(people, name="people")

Who = Annotated[str, typer.Argument(metavar="PERSON", help="A name, an alias, an account, `p12` or `me`.")]
Limit = Annotated[int, typer.Option(min=0, help="How many to show; 0 for all. JSON always has all.")]


def _line(person: Listing) -> str:
    aliases = f" (also {', '.join(person.aliases)})" if person.aliases else ""
    accounts = ", ".join(account.label for account in person.accounts)
    handle = "me" if person.person_id == OWNER else f"p{person.person_id}"
    name = " ".join(person.name.split())
    return f"{handle:<6} {name}{aliases}: {person.messages:,} messages in {person.chats:,} chat(s); {accounts}"


def _waiting(task: str, done: int, total: int) -> None:
    if not done:
        warn(f"{task}...")


def _show(settings: Settings, person_id: int, as_json: bool) -> None:
    with opened(settings.db_path) as db:
        person = next((person for person in list_people(db) if person.person_id == person_id), None)
        questions = owner_questions(db)
    if as_json:
        print_json({"person": person, "questions": questions})
        return
    say(_line(person) if person else "No account is known to be yours.")
    for question in questions:
        warn(question)


@people.callback(invoke_without_command=True)
def people_by_default(context: typer.Context, limit: Limit = 50, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_all(context, limit, as_json)


@people.command("list")
def list_all(context: typer.Context, limit: Limit = 50, as_json: AsJson = False) -> None:
    """Everyone in the archive, and the namesakes who may be one person."""
    with opened(settings_for(context).db_path) as db:
        everyone, suggestions, questions = list_people(db), suggested_links(db), owner_questions(db)
    if as_json:
        print_json({"people": everyone, "suggestions": suggestions, "questions": questions})
        return
    for person in everyone[: limit or None]:
        say(_line(person))
    if not everyone:
        say("Nobody is in the archive yet. Put exports in data/ and run `weloom build`.")
    if suggestions:
        say("\nEqual names. Link them only if they are one person:")
    for suggestion in suggestions[: limit or None]:
        handles = " ".join(f"p{person_id}" if person_id else "me" for person_id in suggestion.person_ids)
        say(f"  {suggestion.name}: weloom people link {handles}")
    if limit and max(len(everyone), len(suggestions)) > limit:
        say(f"\n{len(everyone):,} people and {len(suggestions):,} suggestions in all; --limit 0 shows every one.")
    for question in questions:
        warn(question)


@people.command()
def show(context: typer.Context, who: Who, as_json: AsJson = False) -> None:
    """One person's accounts and aliases."""
    settings = settings_for(context)
    with opened(settings.db_path) as db:
        person = find_person(db, who)
    _show(settings, person.person_id, as_json)


@people.command()
def link(
    context: typer.Context,
    who: Annotated[list[str], typer.Argument(metavar="PERSON...", help="Two or more; the first gives the name.")],
    as_json: AsJson = False,
) -> None:
    """Make several accounts one person."""
    from weloom_pipeline.archive import people as changes

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        person_ids = [find_person(db, wanted).person_id for wanted in who]
    _show(settings, changes.link(settings, person_ids, _waiting).person_id, as_json)


@people.command()
def unlink(
    context: typer.Context,
    account: Annotated[str, typer.Argument(help="Such as qq:u_123, as `weloom people` shows it.")],
    as_json: AsJson = False,
) -> None:
    """Make a linked account a person of its own again."""
    from weloom_pipeline.archive import people as changes

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        first, *others = find_accounts(db, account)
        if others:
            statement = """select platform || ':' || source_id from accounts
                where person_id = (select person_id from accounts where account_id = ?)"""
            labels = ", ".join(label for (label,) in rows(db, statement, first))
            raise WeLoomError(f"{account} has several accounts: {labels}. Name the one to unlink.")
    _show(settings, changes.unlink(settings, first, _waiting).person_id, as_json)


@people.command()
def alias(
    context: typer.Context,
    who: Who,
    name: Annotated[str, typer.Argument(help="What else you call them.")],
    remove: Annotated[bool, typer.Option("--remove", help="Take the alias away.")] = False,
    as_json: AsJson = False,
) -> None:
    """Give a person another name for commands and search."""
    from weloom_pipeline.archive import people as changes

    settings = settings_for(context)
    with opened(settings.db_path) as db:
        person = find_person(db, who)
    (changes.remove_alias if remove else changes.add_alias)(settings, person.person_id, name)
    _show(settings, person.person_id, as_json)


@people.command()
def owner(
    context: typer.Context,
    accounts: Annotated[list[str] | None, typer.Argument(help="Accounts or people; none shows yours.")] = None,
    is_not: Annotated[bool, typer.Option("--not", help="Say that they are not yours.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say which accounts are yours."""
    from weloom_pipeline.archive import people as changes

    settings = settings_for(context)
    if accounts:
        with opened(settings.db_path) as db:
            account_ids = [account_id for wanted in accounts for account_id in find_accounts(db, wanted)]
        changes.choose_owner(settings, account_ids, not is_not, _waiting)
    _show(settings, OWNER, as_json)
