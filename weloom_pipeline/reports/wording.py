"""The words that WeLoom itself writes in a report: in Chinese for Chinese chats, else in English."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from weloom_pipeline.reports.claims import day
from weloom_pipeline.store.messages import Message

_PHRASES = {
    "me": ("我", "Me"),
    "comma": ("、", ", "),
    "quotation": ("“{text}”", "“{text}”"),
    "said": ("{name}：“{text}”", "{name}: “{text}”"),
    "in chat": ("〔{name}〕{text}", "{text} (chat: {name})"),
    # Titles, and how the report was made.
    "title person": ("{name}", "{name}"),
    "title group": ("群聊：{name}", "Group: {name}"),
    "title main": ("主报告：{name}", "Main report: {name}"),
    "title persona": ("人物档案：{name}", "Persona profile: {name}"),
    "title round": ("合并第 {round} 轮", "Merge round {round}"),
    "scope": ("{first} 至 {last}，{messages:,} 条消息。", "{messages:,} messages, {first} to {last}."),
    "by model": (
        "由模型 {model} 撰写。引用和引文已与原消息核对，日期取自所引消息；标有“推测”的不是聊天里明说的。",
        "Written by {model}. Citations and quotations were checked against the messages, and dates come from those "
        "cited. What is marked “inferred” was not said outright.",
    ),
    "by rule": (
        "未使用模型（written without a model）：以下是按规则摘出的原话和统计，不含解读。",
        "Written without a model: these are figures, and words picked out by rule, with no interpretation.",
    ),
    "fallback": (
        "模型这次没能写出报告，这是本地的替代版本；下次分析时会重试。",
        "The model failed on this report, so this is a local fallback. The next analysis tries again.",
    ),
    "nothing held": (
        "模型的回答里没有一条通过引用核对，所以改用本地版本。",
        "Nothing in the model's answer passed the citation checks, so this is a local fallback.",
    ),
    "never spoke": (
        "我没有在这个群里发过言，所以模型没有读它。",
        "I never spoke in this group, so the model did not read it.",
    ),
    "my episodes": (
        "模型只读了我参与过的对话片段，共 {read:,} 条消息。",
        "The model read only the episodes I took part in: {read:,} messages.",
    ),
    "their episodes": (
        "只依据{name}在群聊里参与过的对话片段。",
        "Drawn only from the group episodes that {name} took part in.",
    ),
    "covers": (
        "依据 {total:,} 份联系人和群聊报告中由模型撰写的 {count:,} 份。",
        "Drawn from the {count:,} of {total:,} contact and group reports that the model has written.",
    ),
    "gap": (
        "已跳过 {first} 至 {last} 的 {lines} 条内容（m{first_id} 至 m{last_id}）：{cause}。",
        "Skipped {lines} lines from {first} to {last} (m{first_id} to m{last_id}): {cause}.",
    ),
    "refused": ("服务商拒绝处理", "the provider refused them"),
    "too long": ("超出模型的长度限制", "they were too long for the model"),
    "rejected": ("请求出错，下次会重试", "the request failed, and will be tried again"),
    "unverified": ("模型的回答没有一条通过核对", "nothing that the model wrote of them passed the checks"),
    # Sections.
    "rhythm": ("往来节奏（统计）", "Rhythm (measured)"),
    "timeline": ("时间线", "Timeline"),
    "facts": ("说到自己", "In their own words"),
    "my facts": ("我说到自己", "What I said of myself"),
    "promises": ("约定和打算（是否兑现未核对）", "Promises and plans (not checked for whether they were kept)"),
    "topics": ("常聊的话题", "Frequent topics"),
    "feelings": ("有分量的话", "Telling words"),
    "voice": ("称呼和说话方式", "Forms of address, and ways of talking"),
    "habits": ("说话习惯（统计）", "Habits of speech (measured)"),
    "contacts": ("联系最多的人和群", "The main contacts and groups"),
    "toward": ("对不同的人", "With different people"),
    # Measured claims.
    "span": (
        "最早一条在 {first}，最近一条在 {last}，其间有 {days:,} 天说过话。",
        "First message on {first}, latest on {last}, with talk on {days:,} days.",
    ),
    "shares": (
        "{episodes:,} 段对话里 {opened:.0%} 由我先开口；消息里 {sent:.0%} 是我发的。",
        "I opened {opened:.0%} of {episodes:,} conversations, and sent {sent:.0%} of the messages.",
    ),
    "busiest": (
        "聊得最多的月份是 {month}（{count:,} 条）；一天里最常在 {hour} 点前后。",
        "The busiest month was {month} ({count:,} messages); the busiest hour of the day is {hour}:00.",
    ),
    "years": ("每年的消息数：{counts}。", "Messages a year: {counts}."),
    "year": ("{year} 年 {count:,} 条", "{count:,} in {year}"),
    "silence": (
        "最长的一次沉默有 {days:,} 天，从 {first} 到 {last}。",
        "The longest silence lasted {days:,} days, from {first} to {last}.",
    ),
    "topic": ("{word}（至少 {days} 天提到），如{said}", "{word} (on at least {days} days), as in {said}"),
    "manner": (
        "{name}：{count:,} 条，一条通常 {length} 个字，一次连发 {bubbles:.1f} 条，如“{text}”",
        "{name}: {count:,} messages, typically {length} characters, {bubbles:.1f} at a time, such as “{text}”",
    ),
    "calls": ("{name}常用的称呼：{phrases}", "{name} · forms of address: {phrases}"),
    "often says": ("{name}常说：{phrases}", "{name} · often says: {phrases}"),
    "shared": ("不止一个人说过：{phrases}", "Said by more than one: {phrases}"),
    "contact": (
        "{name}：{messages:,} 条消息，{first} 至 {last}。",
        "{name}: {messages:,} messages, {first} to {last}.",
    ),
    "length": (
        "一条通常 {median_length} 个字，九成不超过 {long_length} 个字；一次连发 {bubbles_per_reply:.1f} 条。",
        "A message is typically {median_length} characters, and nine in ten at most {long_length}; "
        "{bubbles_per_reply:.1f} are sent at a time.",
    ),
    "marks": (
        "{ends_bare:.0%} 的消息句末不加标点，{question_share:.0%} 是问句，{emoji_share:.0%} 带表情。",
        "{ends_bare:.0%} of messages end with no punctuation, {question_share:.0%} are questions, "
        "and {emoji_share:.0%} have emoji.",
    ),
    "own phrases": ("比别人更常说：{phrases}", "Said more than by others: {phrases}"),
    "hours": ("最常在 {hours} 点发消息。", "Most active at {hours} o'clock."),
    "habits toward": (
        "对{name}：一条通常 {median_length} 个字，一次连发 {bubbles_per_reply:.1f} 条，如“{text}”",
        "To {name}: typically {median_length} characters, {bubbles_per_reply:.1f} at a time, such as “{text}”",
    ),
}


@dataclass(frozen=True)
class Wording:
    chinese: bool
    zone: tzinfo

    def __call__(self, phrase: str, /, **values: object) -> str:
        return _PHRASES[phrase][not self.chinese].format(**values)

    def between(self, phrase: str, times: tuple[int, int], /, **values: object) -> str:
        return self(phrase, first=day(times[0], self.zone), last=day(times[1], self.zone), **values)

    def chat_day(self, message: Message) -> int:
        """Talk past midnight belongs to the evening before: days turn at 04:00."""
        return datetime.fromtimestamp(message.create_time - 4 * 3600, self.zone).toordinal()

    def speaker(self, message: Message) -> str:
        return self("me") if message.is_self else message.speaker

    def quoted(self, texts: list[str]) -> str:
        return self("comma").join(self("quotation", text=text) for text in texts)
