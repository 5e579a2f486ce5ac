"""Queries as people type them when they half remember a message: a few of its words, perhaps a name or a month.

The labelled sets hold only questions, whose answer is often the message after the match. These balance them.
"""

import random
import re
from datetime import datetime

from weloom_pipeline.search.evaluation import Labelled
from weloom_pipeline.search.lexicon import STOP_CHARACTERS, STOP_WORDS
from weloom_pipeline.store.messages import select_messages

WORD = re.compile(rf"[A-Za-z]{{4,}}|(?:(?![{''.join(STOP_CHARACTERS)}])[\u4e00-\u9fff]){{2,4}}")


def words_of(text):
    return [word for word in dict.fromkeys(WORD.findall(text)) if word.lower() not in STOP_WORDS]


def keyword_queries(db, zone, seed, count):
    chance = random.Random(seed)
    messages = select_messages(db, "where is_speech order by create_time")
    queries, has_many_chats = [], len({message.chat_id for message in messages}) > 1
    while len(queries) < count:
        message = chance.choice(messages)
        if len(words := words_of(message.text)) < 3:
            continue
        words = chance.sample(words, chance.choice([2, 2, 3]))
        holders = [other.create_time for other in messages if all(word in other.text for word in words)]
        if has_many_chats and chance.random() < 0.3:
            # A contact's name and a word or two, whoever of the two said them.
            words = words[: chance.choice([1, 2])]
            theirs = [other for other in messages if other.chat_id == message.chat_id]
            holders = [other.create_time for other in theirs if all(word in other.text for word in words)]
            queries.append(Labelled(" ".join([message.chat, *words]), holders, "keywords", match="any"))
            continue
        if len(holders) > 3:
            continue
        if chance.random() < 0.3:
            words += words_of(chance.choice(messages).text)[:1]
        if chance.random() < 0.3 and len(message.speaker) > 1:
            words.insert(0, message.speaker)
        if chance.random() < 0.3:
            # Memory for dates is poor: one in four is some months out.
            sent = datetime.fromtimestamp(message.create_time + chance.choice([0, 0, 0, 10**7]), zone)
            words.append(f"in {sent:%B %Y}" if message.text.isascii() else f"{sent.year}年{sent.month}月")
        queries.append(Labelled(" ".join(words), holders, "keywords", match="any"))
    return queries
