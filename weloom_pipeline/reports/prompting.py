"""The prompts of the reports, and the sizes that keep each within the model's window."""

from typing import get_args

from weloom_pipeline.errors import WeLoomError
from weloom_pipeline.llm.calls import TRUSTED_SHARE, Request
from weloom_pipeline.llm.prompts import fence, render, template_hash
from weloom_pipeline.reports.material import inert
from weloom_pipeline.reports.notes import Step
from weloom_pipeline.reports.subjects import Subject
from weloom_pipeline.settings import Settings
from weloom_pipeline.text.tokens import estimate_tokens
from weloom_pipeline.vocabulary import OWNER

RULES = "report_rules"
CLAIM_TOKENS = 45
"""What a model's claim takes, with its citations."""
WIDEST_CHARACTER = 0.6
"""In tokens. Chunks are planned from lengths alone, so they are sized as if all were Chinese."""
_MOST_CLAIMS: dict[Step, int] = {"read": 20, "merge": 32, "main": 40, "persona": 24}
_VISIBLE_ANSWER, _MOST_CHILDREN, _LARGEST_CHILD = 4096, 6, 2400
_FRAME_TOKENS = 140
"""The lines around the material, with a long name in them."""


class Prompts:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        steps: tuple[Step, ...] = get_args(Step)
        self.hashes = {step: {name: template_hash(settings, name) for name in _names(step)} for step in steps}
        self._systems = {
            (step, chinese): "\n\n".join(render(settings, name, chinese=chinese) for name in _names(step))
            for step in steps
            for chinese in (True, False)
        }
        window = settings.ai.context_tokens
        self.answer_tokens = min(_VISIBLE_ANSWER, settings.ai.answer_tokens)
        fixed = max(map(estimate_tokens, self._systems.values())) + _FRAME_TOKENS
        self.room = int(TRUSTED_SHARE * (window - settings.ai.answer_tokens) - fixed)
        """The most material in one prompt."""
        if self.room < 200:
            raise WeLoomError("The report prompts leave no room for chat. Shorten them, or raise AI_CONTEXT_TOKENS.")
        self.chunk_tokens = min(self.room, round(settings.report.target_chars * WIDEST_CHARACTER))
        self.longest_message = self.chunk_tokens * 3 // 2 - 50
        self.fan_in = max(2, min(_MOST_CHILDREN, self.room // 1200))

    def child_tokens(self, step: Step, children: int) -> int:
        """How much of each merged note is sent. A persona leaves half the room to samples of speech."""
        return min(_LARGEST_CHILD, self.room // (2 if step == "persona" else max(children, 1)))

    def most_claims(self, step: Step, material_tokens: float) -> int:
        """A short chat gets a short report, since a model asked for more fills up with guesses."""
        worth = material_tokens / (80 if step == "read" else CLAIM_TOKENS)
        return max(4, int(min(_MOST_CLAIMS[step], worth, self.answer_tokens / CLAIM_TOKENS / 2)))

    def overhead(self, step: Step, chinese: bool) -> float:
        return estimate_tokens(self._systems[step, chinese]) + _FRAME_TOKENS / 2

    def request(self, step: Step, subject: Subject, chinese: bool, material: str) -> Request:
        """All that is fixed comes first, where a provider's prefix cache can hold it."""
        most = self.most_claims(step, estimate_tokens(material))
        about = _ABOUT["owner" if subject.person_id == OWNER else subject.kind][not chinese]
        text = fence(f"{about.format(name=inert(subject.name)[:40])}\n{material}")
        user = f"{text}\n{_CLOSING[not chinese].format(most=most)}"
        return Request.of(self._systems[step, chinese], user, self.answer_tokens)


def _names(step: Step) -> tuple[str, str]:
    return RULES, f"report_{step}"


_ABOUT = {
    "person": ("（我和{name}的私聊）", "(My private chat with {name})"),
    "group": ("（群聊：{name}）", "(Group chat: {name})"),
    "owner": ("（主角是我，{name}）", "(The subject is me, {name})"),
    "persona": ("（主角是{name}，不是我）", "(The subject is {name}, not me)"),
}
_CLOSING = (
    "按要求写，最多 {most} 条，每条以“- ”开头，以材料里的方括号编号结尾。",
    'Write as instructed: at most {most} points, each opening with "- " and ending with bracketed numbers from above.',
)
