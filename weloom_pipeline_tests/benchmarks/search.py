"""Time search through the Python API and the command line."""

import json
import random
from statistics import median, quantiles

from weloom_pipeline.api import Archive
from weloom_pipeline_tests.benchmarks.timing import timed
from weloom_pipeline_tests.support.home import Home


def measure(home):
    folder, chance = Home(home), random.Random(2)
    lines = "select normalized_content, create_time from cleaned_messages where message_id % 89 = 0 and is_speech"
    sample = chance.choices(folder.sql(f"{lines} limit 5000"), k=300)
    texts = [text for text, _ in sample]
    ((contact,),) = folder.sql(
        "select 'p' || person_id from members join accounts using (account_id) where person_id"
        " order by message_count desc limit 1"
    )
    ((name,),) = folder.sql("select name from people where 'p' || person_id = ?", contact)
    kinds = {
        "one character": [text[0] for text in texts[:60]],
        "a verbatim line": [text[:24] for text in texts[60:120]],
        "keywords": [f"{text[:3]} {text[-4:-1]}" for text in texts[120:180]],
        "a question with a name and a date": [f"去年三月{name}说的{text[:8]}是什么？" for text in texts[180:240]],
        "300 characters": [" ".join(chance.sample(texts, 30))[:300] for _ in range(20)],
    }
    with Archive(home) as archive:
        figures = {"first search, index loading included": timed(archive.search, "warm up")}
        for kind, questions in kinds.items():
            figures[f"search p95: {kind}"] = quantiles([timed(archive.search, text) for text in questions], n=20)[-1]
        filtered = [timed(archive.search, text[:12], speaker=contact, since=sample[0][1]) for text in texts[240:]]
        figures["search p95: speaker and date filters"] = quantiles(filtered, n=20)[-1]
        figures["search: 200 hits"] = median(timed(archive.search, text[:9], limit=200) for text in texts[:5])
        figures["reply samples"] = median(timed(archive.replies, text, contact) for text in texts[:40])
    figures["weloom query"] = median(timed(folder.run, "query", "--", text[:24]) for text in texts[:5])
    labelled = (json.dumps({"question": text[:24], "evidence": [sent]}) for text, sent in sample[:100])
    (home / "questions.jsonl").write_text("\n".join(labelled), encoding="utf-8")
    figures["weloom eval recall, 100 questions"] = timed(folder.run, "eval", "recall", "questions.jsonl")
    return figures
