"""Complete answers on disk, one file each, so that no answer is paid for twice."""

import hashlib
import threading
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from weloom_pipeline.llm.calls import Answer, Request
from weloom_pipeline.settings import Settings
from weloom_pipeline.store.files import write_text

# Two threads can ask the same thing, and Windows will not replace a file that one of them is reading.
_file_lock = threading.RLock()


class _Entry(Struct):
    chats: set[int]
    """The chats that the prompt was drawn from."""
    answer: Answer


class AnswerCache:
    """Safe to share between threads. Prompts are not stored."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self._ai = settings.cache_dir, settings.ai

    def key(self, request: Request) -> str:
        """What shapes an answer. A server's address and a cap that the answer stayed under do not."""
        ai = self._ai
        shape = ai.model, ai.thinking, ai.reasoning_effort, ai.temperature, ai.top_p, request.messages, request.tools
        return hashlib.sha256(msgspec.json.encode(shape)).hexdigest()[:32]

    def get(self, request: Request, chats: Collection[int] = ()) -> Answer | None:
        """The saved answer, which from now on also counts as drawn from `chats`."""
        with _file_lock:
            entry = _read(self._path(request))
            if entry is None:
                return None
            if not entry.chats.issuperset(chats):
                self.put(request, entry.answer, entry.chats.union(chats))
        return msgspec.structs.replace(entry.answer, is_cached=True)

    def put(self, request: Request, answer: Answer, chats: Collection[int]) -> None:
        entry = _Entry(set(chats), msgspec.structs.replace(answer, reasoning=""))
        with _file_lock:
            write_text(self._path(request), msgspec.json.encode(entry, order="deterministic").decode())

    def forget(self, chats: Collection[int]) -> int:
        """Delete the answers drawn from these chats, and any file too damaged to say. Returns how many."""
        files = [path for pattern in ("*.json", ".*.part") for path in self._folder.glob(pattern)] if chats else []
        doomed = [path for path in files if (entry := _read(path)) is None or not entry.chats.isdisjoint(chats)]
        for path in doomed:
            path.unlink(missing_ok=True)
        return len(doomed)

    def _path(self, request: Request) -> Path:
        return self._folder / f"{self.key(request)}.json"


def _read(path: Path) -> _Entry | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Entry)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None
