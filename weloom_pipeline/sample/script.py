"""Read the sample's scripts.

A script opens with `PLATFORM CHAT`. A line holding a date and time starts a scene, and every other line is
`SPEAKER: bubble / bubble`. A bubble may open with a tag such as `[语音]`, or be `>quoted words|reply`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Asia/Shanghai")
OWNER_NAME = "沈知遥"
_SCRIPTS = Path(__file__).parent / "chats"


@dataclass(frozen=True)
class Bubble:
    time: int
    speaker: str
    text: str
    quotes: "Bubble | None"


@dataclass(frozen=True)
class Script:
    key: str
    platform: str
    name: str
    bubbles: list[Bubble]

    @property
    def is_group(self) -> bool:
        return any(bubble.speaker not in (OWNER_NAME, self.name) for bubble in self.bubbles)


def read_scripts() -> Iterator[Script]:
    for path in sorted(_SCRIPTS.glob("*.txt")):
        heading, *lines = (line for line in path.read_text(encoding="utf-8").splitlines() if line and line[0] != "#")
        platform, name = heading.split(" ", 1)
        yield Script(path.stem, platform, name, _bubbles(lines))


def _bubbles(lines: list[str]) -> list[Bubble]:
    bubbles: list[Bubble] = []
    time = 0
    for line in lines:
        if line[0].isdigit():
            time = int(datetime.fromisoformat(line).replace(tzinfo=ZONE).timestamp())
            continue
        speaker, said = line.split(": ", 1)
        for text in said.split(" / "):
            quotes = None
            if text.startswith(">"):
                quoted, text = text[1:].split("|")
                quotes = next(bubble for bubble in reversed(bubbles) if bubble.text == quoted)
            # Longer bubbles take longer to type, and longer for the next speaker to read.
            time += 3 + len(text)
            bubbles.append(Bubble(time, OWNER_NAME if speaker == "我" else speaker, text, quotes))
        time += 10 + 2 * len(said)
    return bubbles
