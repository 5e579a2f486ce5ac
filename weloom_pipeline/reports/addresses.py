"""What people call each other."""

import re
from collections.abc import Collection, Iterable

_KIN = """
    妈 妈妈 老妈 妈咪 爸 爸爸 老爸 爹 娘 爷爷 奶奶 外公 外婆 姥姥 姥爷 阿婆 阿公 哥 哥哥 老哥 姐 姐姐 老姐 弟弟 老弟
    妹妹 老妹 叔叔 舅舅 姑姑 儿子 女儿 闺女 丫头 囡囡 孩子 乖乖 宝 宝宝 宝贝 亲 亲爱的 老公 老婆 媳妇 兄弟 哥们 姐妹
    老铁 家人们 大哥 老大 师兄 师姐 学长 学姐 同学
    mom mum mama dad papa grandma grandpa honey babe baby dear darling sweetie bro sis dude mate buddy boss
"""
_TITLES = "老师|师傅|阿姨|老板|经理|主任|班长|教练|医生"
# A remark such as 房东 gives no name to go by, so any short name before a title will do.
_TITLED = rf"[^\W\da-z我你他她的谢好]?(?:{_TITLES})|[^\W\da-z我你他她的谢好]{{1,2}}[哥姐叔姨总]"
_GREETING = r"\b(?:hi|hey|hello|thanks|thank you|bye|night|morning|congrats|ok|yeah) "


def _call_pattern(words: Iterable[str], *patterns: str) -> re.Pattern[str]:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    term = "|".join([*map(re.escape, longest_first), *patterns]) or "(?!)"
    opening = rf"^({term})(?=[,，、!！~～。.?？你您我啊呀]|(?<=[^a-z])\s|$)"
    closing = rf"(?:[,，]\s*|{_GREETING}|[^ -~] |[啊呀吧哦啦呢安谢])({term})(?=\W*$|[,.!?，！])"
    return re.compile(f"{opening}|{closing}", re.IGNORECASE)


_COMMON = _call_pattern(_KIN.split(), _TITLED)


class Addresses:
    """Kinship terms, endearments, titles and forms of some people's names, where they are used as a call."""

    def __init__(self, names: Iterable[str], own_names: Collection[str] = ()) -> None:
        self.of_names = {form for name in names for form in _forms_of(name)}
        self._patterns, self._own_names = (_call_pattern(self.of_names), _COMMON), own_names

    def __contains__(self, word: str) -> bool:
        return self.used_in(word) == word

    def used_in(self, text: str) -> str | None:
        for pattern in self._patterns:
            if (found := pattern.search(text)) and (call := found[1] or found[2]) not in self._own_names:
                return call
        return None


def _forms_of(name: str) -> list[str]:
    """What a person of this name may be called."""
    if not re.fullmatch(r"[\u3400-\u9fff]{2,4}", name):
        first = "".join(name.split()[:1])
        return [form for form in (name, first, first[:3] * first.isascii()) if 1 < len(form) <= 20]
    family, last = name[0], name[-1]
    familiar = [before + part for before in "小老阿大" for part in (family, last)]
    titled = [part + after for part in (family, last, name[-2:]) for after in "工宝儿子"]
    return [name, name[-2:], last * 2, *familiar, *titled]
