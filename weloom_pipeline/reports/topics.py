"""The nouns of a message, from which a chat's topics are counted."""

import re
from itertools import takewhile

from weloom_pipeline.search.lexicon import STOP_WORDS

_NOUN_TAGS = frozenset(("n", "nr", "ns", "nt", "nz", "nrt", "eng"))
_NOT_WORDS = re.compile(r"\[[^\]]*\]?|https?://\S+")
_NOUN_PHRASE = re.compile(r"(?i)\b(?:the|an?|my|your|our|his|their)((?: [a-z]+){1,3})")
_PROPER_NOUN = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_ADVERBS = ("now", "last", "next", "today", "tonight", "tomorrow", "yesterday", "really", "soon", "together")
_VAGUE = frozenset(
    """
    时候 东西 事情 问题 感觉 地方 时间 有点 样子 意思 情况 办法 关系 方面 结果 原因 小时 分钟 大家 人家 朋友 图片 表情
    消息 晚安 哈哈 哈哈哈 谢谢 明白 厉害 好好 家人 礼拜 没事 对方 部分 方式 事儿 不错 太好了 抱歉 好消息
    人们 谢谢您 太棒了 知识 名字 好像 时代 买点 回家 客气 注意安全 天气 计划
    amazing awesome best better chance cool days difference first good great idea kind last life like little look looks
    lots love moment morning next nice night people place rest sounds stuff thing things time times ways week world
    part experience year years monday tuesday wednesday thursday friday saturday sunday
    """.split()  # noqa: SIM905
)


def nouns_in(text: str) -> set[str]:
    text = _NOT_WORDS.sub(" ", text[:200])
    words = _chinese_nouns(text) if re.search("[一-鿿]", text) else _english_nouns(text)
    nouns = {word.lower() for word in words if word.isalpha() and len(word) >= (4 if word.isascii() else 2)}
    return nouns - _VAGUE - STOP_WORDS


def _chinese_nouns(text: str) -> list[str]:
    import rjieba

    return [word for word, tag in rjieba.tag(text) if tag in _NOUN_TAGS]


def _english_nouns(text: str) -> list[str]:
    """Names, and the last word of a phrase such as "my pottery class"."""
    phrases = [list(takewhile(_is_content, phrase.split())) for phrase in _NOUN_PHRASE.findall(text)]
    return [*_PROPER_NOUN.findall(text), *(words[-1] for words in phrases if words)]


def _is_content(word: str) -> bool:
    return word.lower() not in STOP_WORDS and word not in _ADVERBS
