"""Prompt templates, which a user can replace, and the fence that keeps chat text from being read as instruction."""

import hashlib
import re
from functools import lru_cache
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, Template, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.settings import Settings

BUILT_IN = Path(__file__).parent.parent / "prompts"
_TAG_START = re.compile(r"<(?=\s{0,9}(?:/|\w{1,30}\s{0,9}>)|[|｜])")


def fence(text: str, label: str = "chat") -> str:
    """Text between tags, unable to open or close one, or to pass for the marker of a local model's roles."""
    return f"<{label}>\n{_TAG_START.sub('‹', text)}\n</{label}>"


def render(settings: Settings, name: str, /, **values: object) -> str:
    try:
        return _compiled(_source(settings, name)).render(values).strip()
    except TemplateError as error:
        raise _unusable(settings, name, str(error)) from None


def template_hash(settings: Settings, name: str) -> str:
    """Changes when the template in use does."""
    return hashlib.sha256(_source(settings, name).encode()).hexdigest()[:16]


def _source(settings: Settings, name: str) -> str:
    """Read each time, so that a running server follows the user's edits."""
    own = settings.prompts_dir / f"{name}.md"
    try:
        return (own if own.is_file() else BUILT_IN / own.name).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise _unusable(settings, name, "it is not UTF-8 text") from None


def _unusable(settings: Settings, name: str, cause: str) -> WeLoomError:
    path = settings.prompts_dir / f"{name}.md"
    return WeLoomError(f"The prompt {path} cannot be used: {cause}. Mend it, or remove it to use the built-in one.")


@lru_cache(maxsize=64)
def _compiled(source: str) -> Template:
    # People swap prompt files, so a template gets no way to run code.
    environment = SandboxedEnvironment(
        loader=FileSystemLoader(BUILT_IN), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["fence"] = fence
    return environment.from_string(source)
