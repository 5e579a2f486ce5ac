"""What search knows of Chinese and English: words that carry little, words that signal, and forms of address."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _words("""
    a about above after again against all also am an and any anyone anything are as at be been before being below
    between both but by can could d did didn do does doesn doing don done down during each either ever for from had has
    have having he her here hers herself him himself his how i if in into is isn it its itself just ll m many may me
    might more most much must my myself no nor not of off on once only or other our ours out over own re s same shall
    she should so some someone something such t than that the their theirs them themselves then there these they this
    those through to too u under until up us ve very was wasn we were what whats when where whether which while who whom
    whose why will with would you your yours yourself
    什么时候 为什么 怎么样 有没有 是不是 什么样 记不记得 还记得 什么 怎么 怎样 如何 哪里 哪儿 哪个 哪些 哪位 哪种 哪家
    哪件 哪一 哪天 多少 多久 几点 是否 为何 请问 我们 你们 他们 她们 咱们 这个 那个 这些 那些 这件 那件 一个 一位 一件
    一些 一下 一种 以及 还是 或者 因为 所以 但是 关于 根据 其中 自己 时候 已经 曾经 到底 来着
""")
STOP_CHARACTERS = frozenset("的了是在和与及或吗呢吧啊呀嘛哦我你您他她它这那哪谁啥么也都就还又把被于其着过")

# Words with which people frame a question about a chat. They seldom occur in the answer, so they count for less.
FRAMING_WORDS = _words("""
    according ago chat conversation currently describe discuss event happen kind last latest likely long mention
    message name often particular recent recently regarding remember say said sort specific talk tell thing time
    type use way get take make go first activity item share
    提到 提及 提起 说过 说到 说起 聊天 聊到 聊过 聊起 谈论 谈到 谈起 讨论 交流 对话 消息 短信 微信 记录 得知 听说 告诉
    透露 表示 具体 事情 内容 情况 相关 有关 最近 近期 后来 当时 之前 之后 期间 发生 遇到 进行 特别 特定 分别 名字 名称
    另一 第一次 最后一次 最近一次 上一次 上次 最早 首次 记得 知道 朋友 好友 共同
""")

INTENTS = {
    name: re.compile(pattern)
    for name, pattern in {
        "when": r"\bwhen\b(?! (?:he|she|they|i|we|it)\b)|\b(?:what|which) (?:time|date|day|week|month|year)\b|how long"
        r"|什么时[候间]|啥时|何时|哪一?[天年]|几[点号月]|多久|日期",
        "who": r"\bwho(?:m|se)?\b|谁|哪一?位|什么人",
        "where": r"\bwhere\b|\b(?:what|which) (?:place|city|countr|state)"
        r"|哪[里儿]|[在去到]哪(?![一个些])|什么地方|地址",
        "why": r"\bwhy\b|\breason|为什么|为啥|为何|因为什么|原因",
        "number": r"\bhow (?:many|much|old|often)\b|多少|多大|几[个次岁位只]",
        "first": r"\bfirst time\b|\b(?:i|we|you|he|she|they|did \w+|who) first\b|\bearliest\b|第一次|最早|首次|头一次",
        "last": r"\blast time\b|\b(?:i|we|you|he|she|they|did \w+|who) last\b|\blatest\b|\bmost recent"
        r"|最[后近]一次|上一?次|上回|最新",
    }.items()
}

# Kinds of word in a message that hint at what it can answer. A Chinese entry has one or two characters.
CUES = {
    "self": "i my me we our im ive 我 咱",
    "listener": "you your u ur 你 您",
    "other": "he she they his her their him them 他 她",
    "pointer": "it that this those 它 这 那 该",
    "time": "yesterday today tomorrow tonight ago last next week weekend month year recently since monday tuesday"
    " wednesday thursday friday saturday sunday morning summer winter 昨天 今天 明天 前天 后天 昨晚 今晚 上周 下周"
    " 周末 个月 去年 今年 明年 最近 刚 星期 月 点",
    "place": "at near visit trip city town park street 路 街 区 市 省 店 馆 楼 去",
    "cause": "because cause since reason cuz 因为 所以 由于 原因",
    "number": "one two three four five six seven eight nine ten twice 两 三 四 五 六 七 八 九 十 百 千 万",
    "reaction": "wow thanks thank glad sounds awesome cool congrats haha lol yeah ok bye sorry 哈哈 谢谢 好的 嗯 哇"
    " 收到 加油 恭喜 不错",
}

# Each group is one relation: its English name, then what people call that person.
RELATIONS = {
    name: calls.split()
    for name, calls in {
        "mother": "妈妈 老妈 母亲 我妈 妈咪 妈 mom mum mother",
        "father": "爸爸 老爸 父亲 我爸 爸 dad father",
        "wife": "老婆 妻子 媳妇 太太 wife",
        "husband": "老公 丈夫 husband",
        "partner": "宝贝 亲爱的 女朋友 男朋友 darling honey babe girlfriend boyfriend",
        "son": "儿子 son",
        "daughter": "女儿 闺女 daughter",
        "grandmother": "奶奶 外婆 姥姥 grandma grandmother",
        "grandfather": "爷爷 外公 姥爷 grandpa grandfather",
        "brother": "哥哥 弟弟 我哥 我弟 老弟 brother",
        "sister": "姐姐 妹妹 我姐 我妹 老姐 sister",
        "relative": "舅舅 姑姑 姨妈 小姨 表哥 表姐 表弟 表妹 堂哥 堂姐 aunt uncle cousin",
        "teacher": "老师 导师 教授 teacher professor",
        "boss": "老板 领导 经理 boss",
        "colleague": "同事 colleague",
        "classmate": "同学 室友 classmate roommate",
        "landlord": "房东 landlord",
        "doctor": "医生 大夫 doctor",
    }.items()
}
# Relations that one person fills, so that any of the words means the contact saved under another.
SOLE_RELATIONS = ("mother", "father", "wife", "husband")
TITLES = ("总", "老师", "哥", "姐", "叔", "姨", "阿姨", "医生", "经理", "师傅", "教授", "主任", "先生", "女士")
