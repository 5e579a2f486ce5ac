"""The settings as users read about them, generated from their definitions."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec import Meta

from weloom_pipeline.settings.core import Settings
from weloom_pipeline.settings.group import Group
from weloom_pipeline.settings.loading import named_fields, nested_groups


class Described(NamedTuple):
    name: str
    default: str
    description: str


def described_groups() -> Iterator[tuple[str, list[Described]]]:
    groups: list[type[Group]] = [Settings, *nested_groups().values()]
    for group in groups:
        listed = [
            Described(name, _written(field.default), _description(field.type)) for name, field in named_fields(group)
        ]
        yield (group.__doc__ or "").strip(), listed


def env_example() -> str:
    lines = ["# WeLoom's settings, each at its default. To change one, remove the # before it."]
    for title, listed in described_groups():
        lines += ["", f"# ---- {title}"]
        for name, default, description in listed:
            lines += ["", f"# {description}", f"#{name}={default}"]
    return "\n".join(lines) + "\n"


def _written(default: object) -> str:
    if isinstance(default, Path):
        return default.as_posix()
    return "" if default is None else str(default).lower() if isinstance(default, bool) else str(default)


def _description(annotation: object) -> str:
    return next(note.description for note in get_args(annotation) if isinstance(note, Meta) and note.description)
