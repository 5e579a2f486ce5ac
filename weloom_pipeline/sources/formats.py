"""Tell an export's format by its structure, and read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources import (
    chatgpt,
    chatlab,
    claude,
    deepseek,
    events,
    limits,
    qq,
    telegram,
    weflow,
    whatsapp,
    zips,
)
from weloom_pipeline.sources.document import Document
from weloom_pipeline.sources.files import ExportFile, NotAChat, Unreadable, cause_of
from weloom_pipeline.sources.rows import Part


class Format(Protocol):
    """What each format's module offers."""

    def recognises(self, document: Document) -> bool: ...

    def read(self, document: Document, settings: Settings) -> Iterator[Part]:
        """`BadExport` may come at any point, and voids every part before it."""


# Some WeFlow builds put ChatLab's keys on top of their own, and DeepSeek's layout is a variant of ChatGPT's.
FORMATS: dict[str, Format] = {
    "whatsapp": whatsapp,
    "weflow": weflow,
    "qq": qq,
    "chatlab": chatlab,
    "telegram": telegram,
    "deepseek": deepseek,
    "chatgpt": chatgpt,
    "claude": claude,
    "events": events,
}


@contextmanager
def read_failures() -> Iterator[None]:
    """Turn what the system raises over one file into that file's rejection."""
    try:
        yield
    except OSError as error:
        raise Unreadable(cause_of(error)) from None
    except MemoryError:
        raise Unreadable("there is not enough free memory to read it") from None
    except zips.DAMAGE as error:
        raise BadExport(f"the zip is damaged or incomplete ({error}); download or pack it again") from None


def read_export(file: ExportFile, settings: Settings) -> Iterator[tuple[str, Part]]:
    """Each part of a file that is not a zip, with its format's name."""
    with read_failures():
        if file.size > limits.FILE_BYTES:
            raise NotAChat(f"it {limits.TOO_LARGE}")
        document = Document(file)
        name = _format_of(document)
        has_times = has_content = False
        for part in FORMATS[name].read(document, settings):
            _check_lengths(part)
            if not has_times:
                has_times = any(row.create_time for row in part.rows)
                has_content = has_content or any(row.content for row in part.rows)
            yield name, part
        if has_content and not has_times:
            raise BadExport(f"none of its messages has a time where the {name} format keeps it")


def _format_of(document: Document) -> str:
    try:
        while True:
            for name, reader in FORMATS.items():
                if reader.recognises(document):
                    return name
            if not document.look_further():
                break
    except BadExport as error:
        raise NotAChat(str(error)) from None
    if not document.opening.strip():
        raise NotAChat("the file is empty")
    if document.raw("format").startswith(b'"weloom-'):
        raise NotAChat("it is a copy of a WeLoom archive; use `weloom restore` in an empty folder")
    if qq.is_chunk(document):
        raise NotAChat("it is one chunk of a QQ export; import the folder that holds its manifest.json")
    if document.opening.lstrip().startswith((b"{", b"[")):
        raise NotAChat("it is not a chat export in any layout that WeLoom knows")
    raise NotAChat("it does not begin as JSON, a WhatsApp chat or a zip does; export the chat again as JSON")


def _check_lengths(part: Part) -> None:
    if len(part.records) > limits.MESSAGE_CHARACTERS:
        longest = max(len(text or "") for row in part.rows for text in (row.content, row.words, row.quoted))
        if longest > limits.MESSAGE_CHARACTERS:
            raise BadExport(
                f"it holds a message of {longest:,} characters, past the limit of {limits.MESSAGE_CHARACTERS:,}"
            )
