"""Rewrite a labelled world of WeFlow chats as people type in a messenger: short bubbles, filler, late replies.

A message's label passes to the bubble that shares most with the answer and the question, so the result tests
how ranking copes with the form of such chats. It is no stand-in for real ones.
"""

import json
import random
import re

from weloom_pipeline.search.lexicon import STOP_WORDS
from weloom_pipeline.search.question import plain_terms
from weloom_pipeline.text.terms import fold

FILLER = {
    True: ["haha", "yeah", "ok", "lol", "oh nice", "hmm", "true"],
    False: ["哈哈", "嗯嗯", "好", "是啊", "哦哦", "确实"],
}


def bubbles(text, chance):
    clauses = [clause for clause in re.split(r"(?<=[.!?]) +|(?<=[。！？；，])|(?<=\w{3},) ", text) if clause.strip()]
    joined = clauses[:1]
    for clause in clauses[1:]:
        if chance.random() < (0.6 if joined[-1].endswith((",", "，")) else 0.15):
            joined[-1] += " " * clause.isascii() + clause
        else:
            joined.append(clause)
    return [bubble.rstrip("。，,.") or bubble for bubble in joined]


def words(text):
    return {term.key for term in plain_terms(fold(str(text))) if term.label not in STOP_WORDS}


def chop(world, target):
    chance, pieces, used = random.Random(world.name), {}, set()
    (target / "data").mkdir(parents=True)
    for path in sorted((world / "data").glob("*.json")):
        export, messages, time = json.loads(path.read_bytes()), [], 0
        for message in export["messages"]:
            time = max(time, message["createTime"])
            if chance.random() < 0.06:
                time += int(600 * 60 ** chance.random())
            texts = bubbles(message["content"], chance)
            if chance.random() < 0.3:
                texts.insert(0, chance.choice(FILLER[message["content"].isascii()]))
            for text in texts:
                time += chance.randint(2, 12)
                while time in used:
                    time += 1
                used.add(time)
                number = len(messages) + 1
                messages.append(message | {"content": text, "createTime": time, "localId": number})
                messages[-1]["platformMessageId"] = str(time)
                pieces.setdefault(message["createTime"], []).append((time, words(text)))
        (target / "data" / path.name).write_text(json.dumps(export | {"messages": messages}), encoding="utf-8")
    lines = []
    for line in (world / "questions.jsonl").read_bytes().splitlines():
        labelled = json.loads(line)
        answer, asked = words(labelled.get("answer", "")), words(labelled["question"])

        def fit(piece, answer=answer, asked=asked):
            return 2 * len(piece[1] & answer) + len(piece[1] & asked), len(piece[1])

        lines.append(
            json.dumps(labelled | {"evidence": [max(pieces[time], key=fit)[0] for time in labelled["evidence"]]})
        )
    (target / "questions.jsonl").write_text("\n".join(lines), encoding="utf-8")
