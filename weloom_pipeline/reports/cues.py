"""The words that mark a message as worth quoting when no model is there to judge."""

import re
from functools import cache

from weloom_pipeline.text.terms import POSITION_BITS, split

_EVENTS = """
    结婚 领证 婚礼 求婚 订婚 离婚 分手 表白 在一起了 怀孕 出生 生了 去世 过世 葬礼 住院 出院 手术 确诊 骨折 体检 复查
    毕业 录取 考上 上岸 答辩 入职 辞职 离职 裁员 跳槽 升职 转正 退休 面试 创业 开业 签约 合同 获奖 通过了
    搬家 搬到 搬来 买房 装修 买车 出国 回国 留学 领养 捡到 吵架 和好 好消息 宣布 决定 出版了 离世
    married wedding engaged proposed divorce pregnant born died funeral hospital surgery diagnosed graduated
    accepted hired resigned quit fired promoted retired interview offer moved adopted published decided
"""
_PROMISES = "答应 说好 约好 一言为定 保证 下次 改天 到时候 记得 别忘 之前给 之前把 一定 欠你 欠我 promise remind owe"
_FEELINGS = """
    想你 爱你 谢谢你 对不起 抱歉 舍不得你 后悔 难过 害怕 不要怕 担心 心疼 骄傲 感动 幸福 哭了 孤独 永远 一辈子 幸好
    miss love sorry proud afraid grateful regret lonely forever
"""


def _any_of(words: str) -> re.Pattern[str]:
    """For lower-case text."""
    chinese, english = ("|".join(word for word in words.split() if word.isascii() == kind) for kind in (False, True))
    return re.compile(rf"{chinese}|\b(?:{english})\b")


# 走了 is a death only of an elder, and only where the message goes on to say how.
_DEATH = r"(?:婆|公|爷|奶|姥|爸|妈|父亲|母亲).{0,10}走了(?=.*(?:安详|受苦|受罪|痛苦|抢救|最后一面|后事|享年))"
EVENT, FEELING = re.compile(f"{_any_of(_EVENTS).pattern}|{_DEATH}"), _any_of(_FEELINGS)
PROMISE = re.compile(f"(?<![他她])(?:{_any_of(_PROMISES).pattern})")
WISH = re.compile(
    r"(?:想(?!到|不到)|希望|等你|等我|差点|不(?![过久到]|小心)|没(?!想到|多久)|want to |hope to |not |n['’]t |never )"
    r"[^\W了]{0,2}$"
)
"""What, just before the cue of an event, shows that it has not happened."""
UNSURE = re.compile(r"(?i)[?？]|[吗么呢吧]\W*$|啥|怎么样|如果|要是|假如|万一|不一定|是不是|不记得|还记得|我记得|\bif\b")
ADDRESS = re.compile(
    r"(?i)(?:[老小阿].|.{0,2}(?:哥|姐|弟|妹|总|老师|叔|姨|妈|爸|婆|公|爷|奶|宝|囡)|宝贝|亲爱的|家人们|闺女|儿子|丫头|兄弟"
    r"|mom|mum|dad|honey|babe|dear|bro|dude|sweetie)(?=[啊呀]?$)"
)
VAGUE_NOUNS = frozenset(
    """
    时候 东西 事情 问题 感觉 地方 时间 有点 样子 意思 情况 办法 关系 方面 结果 原因 小时 分钟 大家 人家 朋友 图片 表情
    消息 晚安 哈哈 哈哈哈 谢谢 明白 厉害 好好 老师 家人 已隐藏 礼拜 没事 对方 部分 方式 事儿 不错 太好了 抱歉 好消息
    人们 谢谢您 太棒了 知识 名字 好像 时代
    about after again also always been before being best come could didn does doing done even every from going gonna
    good great haha have hear here just know like look love made make maybe more much need never next nice okay only
    other over really right said same should some something sorry sounds still such sure take than thank thanks that
    their them then there these they thing things think this those time today tomorrow very want well were what when
    where which will with work would yeah your
    """.split()  # noqa: SIM905
)


@cache
def cue_terms() -> frozenset[int]:
    """Search terms that find every message with a cue, and some others."""
    splits = [split([word]) for word in f"{_EVENTS} {_PROMISES} {_FEELINGS} 走了".split()]
    return frozenset(int((terms.pairs if len(terms.pairs) else terms.stems)[0]) >> POSITION_BITS for terms in splits)


def forms_of(name: str) -> list[str]:
    """What a person of this name may be called."""
    if not re.fullmatch(r"[\u3400-\u9fff]{2,4}", name):
        return [form for form in (name, *name.split()[:1]) if 1 < len(form) <= 20]
    family, last = name[0], name[-1]
    familiar = [before + part for before in "小老阿" for part in (family, last)]
    titled = [
        part + after for part in (family, last, name[-2:]) for after in ("哥", "姐", "总", "工", "老师", "宝", "儿")
    ]
    return [name, name[-2:], last * 2, *familiar, *titled]
