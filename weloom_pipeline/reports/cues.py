"""The words that mark a message as worth quoting when no model is there to judge."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from weloom_pipeline.text.terms import POSITION_BITS, fold, split

Kind = Literal["event", "fact", "promise", "feeling"]
STRONG, WEAK = 1.0, 0.5

# An underscore joins the words of an English phrase.
_WORDS: dict[tuple[Kind, float], str] = {
    ("event", STRONG): """
        结婚 领证 求婚 订婚 离婚 分手 表白 在一起了 怀孕 出生 生了 当爸爸 当妈妈 去世 过世 离世 葬礼 住院 出院 手术 确诊
        骨折 毕业 录取 考上 上岸 入职 辞职 离职 裁员 被裁 跳槽 升职 加薪 涨薪 转正 退休 创业 开业 获奖 出版了
        搬家 搬到 搬来 搬进 买房 买车 出国 回国 留学 领养 吵架 和好 好消息 宣布
        got_married getting_married got_engaged proposed_to got_divorced broke_up pregnant was_born gave_birth died
        passed_away funeral in_hospital in_the_hospital surgery diagnosed graduated got_accepted got_hired got_the_job
        new_job lost_my_job laid_off resigned i_quit got_fired promoted retired moved_to moved_in moved_into
        bought_a_house we_adopted i_adopted published good_news big_news""",
    ("event", WEAK): """
        婚礼 体检 答辩 面试 签约 签了 通过了 考过了 装修 捡到 决定 终于 第一次
        our_wedding my_wedding interview i_passed i_won we_won i_joined i_started i_decided i_signed i_finally
        my_first accident""",
    ("promise", STRONG): "答应 说好 约好 一言为定 我保证 欠你 欠我 i_promise you_promised i_owe you_owe it's_a_deal",
    ("promise", WEAK): "下次 改天 一定 之前给 之前把 next_time i'll",
    ("feeling", STRONG): """
        想你 爱你 谢谢你 对不起 舍不得你 后悔 心疼 骄傲 孤独 一辈子 不要怕 哭了
        miss_you love_you proud_of_you so_sorry forgive regret lonely""",
    ("feeling", WEAK): "抱歉 难过 害怕 担心 感动 幸福 永远 幸好 afraid scared grateful means_a_lot",
}
# Where a cue is part of another word, or of advice to the listener.
_CONTEXTS = {
    "生了": "(?<![发产放学陌医先卫养])生了",
    "分手": "(?<![部十])分手(?!机)",
    "搬家": "搬家(?!公司|时间|费)",
    "一定": "我[^你他她]{0,4}一定(?!要注意)",
    "答应": "(?<![他她])答应",
    "说好": "(?<![他她听生都])说好(?![好吃看玩像多])",
    "爱你": "(?<!可)爱你",
    "想你": "想你(?=[了啦们呀哦啊]|$)",
    "谢谢你": "谢谢你(?![的给帮提])",
    "i'll": "i['’]ll (?:call|send|pay|bring|come|visit|take you|get you|be there)",
}
# 走了 is a death only of an elder, and only where the message goes on to say how.
_DEATH = re.compile(
    r"(?:婆|公|爷|奶|姥|爸|妈|父亲|母亲).{0,10}走了(?=.*(?:安详|受苦|受罪|痛苦|抢救|最后一面|后事|享年))"
)
_FACT = (
    r"我(?:现在|目前|一直|最|很|特别|不)?(?:住在|喜欢|爱吃|讨厌|养了|毕业于|的生日|老家)(?![你这那的了])\w"
    r"|我(?:今年\d+岁|对.{1,6}过敏|在.{2,10}(?:工作|上班|读书|上学))"
    r"|\bi(?: live in| work (?:at|as|for)| grew up|['’]m allergic| am allergic)\b|\bmy birthday"
    r"|\bi (?:love|hate) (?!(?:it|that|this|these|those|the|how|what|when|all|to|your?)\b)"
)
_SENTENCE = re.compile(r"[^。!?\n]+?(?:[。!?\n]+|\.\s|$)")
_CLAUSE = re.compile(r"[^,;]+?(?:[,;]+|(?<=[^ -~]) |$)")
_SUPPOSED = re.compile(r"如果|要是|假如|万一|不一定|不记得|还记得|\bif\b|\bwish\b")
_ASKED = re.compile(r"\?|[吗么呢吧]\W*$|啥|怎么样|是不是")
_NOT_SO = re.compile(
    r"(?:想(?!到|不到)|希望|打算|准备|等你|等我|差点|别|不(?![过久到]|小心)|没(?!想到|多久))[^\W了]{0,2}$"
    r"|(?:want to|hope to|\bnot|n['’]t|never|almost) (?:\w+ )?$"
)
"""What, just before a cue, takes it back."""
_DONE_BEFORE = re.compile(r"(?:今天|昨天|刚|已经|终于|正式).{0,2}$")
_DONE_AFTER = re.compile(r".{0,7}[了啦]|好消息|宣布|确诊|[去过离]世")
_LETTER = re.compile("[a-z]")
_LONGEST_READ = 500


class Cue(NamedTuple):
    strength: float
    at: int
    """Where its sentence starts."""


def cues_in(text: str) -> dict[Kind, Cue]:
    """The strongest cue of each kind, in what a message states rather than asks, supposes or denies."""
    folded, found = fold(text[:_LONGEST_READ]), dict[Kind, Cue]()
    patterns = _patterns(has_letters=bool(_LETTER.search(folded)))
    for at, clause in _stated_clauses(folded):
        for (kind, strength), pattern in patterns.items():
            for cue in pattern.finditer(clause):
                if _NOT_SO.search(clause, 0, cue.start()):
                    continue
                weight = strength * (_share_of_event(cue) if kind == "event" else 1)
                if weight > found.get(kind, Cue(0, 0)).strength:
                    found[kind] = Cue(weight, at)
    if _DEATH.search(folded):
        found["event"] = Cue(STRONG, 0)
    return found


def is_statement(text: str) -> bool:
    return not (_ASKED.search(text.replace("？", "?")) or _SUPPOSED.search(text.lower()))


@cache
def cue_terms() -> frozenset[int]:
    """Search terms that find every message with a cue other than a fact's, and some others."""
    words = [max(re.split("[_']", phrase), key=len) for phrase in " ".join([*_WORDS.values(), "走了"]).split()]
    splits = [split([word]) for word in words]
    return frozenset(int((terms.pairs if len(terms.pairs) else terms.stems)[0]) >> POSITION_BITS for terms in splits)


def _stated_clauses(folded: str) -> Iterator[tuple[int, str]]:
    for sentence in _SENTENCE.finditer(folded):
        if not _SUPPOSED.search(sentence[0]):
            clauses = _CLAUSE.findall(sentence[0])
            yield from ((sentence.start(), clause.rstrip(",; ")) for clause in clauses if not _ASKED.search(clause))


def _share_of_event(cue: re.Match[str]) -> float:
    """我搬家了 tells of an event, 搬家真累 only mentions one, and 退休的老师 describes someone."""
    if cue.string.startswith("的", cue.end()):
        return 0
    is_done = _DONE_BEFORE.search(cue.string, 0, cue.start()) or _DONE_AFTER.match(cue.string, cue.start())
    return 1 if is_done or cue[0].isascii() else 0.4


@cache
def _patterns(*, has_letters: bool) -> dict[tuple[Kind, float], re.Pattern[str]]:
    """Without its English words, a pattern skips through Chinese text many times faster."""

    def pattern(word: str) -> str:
        source = _CONTEXTS.get(word, word.replace("_", " ").replace("'", "['’]"))
        return rf"\b{source}\b" if word.isascii() else source

    sources = {
        cue: "|".join(pattern(word) for word in words.split() if has_letters or not word.isascii())
        for cue, words in _WORDS.items()
    }
    sources["fact", STRONG] = _FACT
    return {cue: re.compile(source) for cue, source in sources.items()}
