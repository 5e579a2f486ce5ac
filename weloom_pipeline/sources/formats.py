"""Tell an export's format by its structure, and read it."""

from collections.abc import Iterator

from weloom_pipeline.errors import BadExport
from weloom_pipeline.settings import Settings
from weloom_pipeline.sources import qq, weflow
from weloom_pipeline.sources.files import ExportFile
from weloom_pipeline.sources.jsonio import Document
from weloom_pipeline.sources.rows import Part


def read_export(file: ExportFile, settings: Settings) -> Iterator[tuple[str, Part]]:
    """Each part of the file, with its format's name. `BadExport` may come at any point, and voids them all."""
    document = Document(file)
    for name, reader in (("weflow", weflow), ("qq", qq)):
        if reader.recognises(document):
            yield from ((name, part) for part in reader.read(document, settings.zone))
            return
    raise BadExport("it is JSON, but not a chat export that WeLoom knows")
