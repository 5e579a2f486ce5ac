"""Ways to look at an archive from outside."""

import json

import zstandard


def traces(home, *words):
    """Where under storage/ any of the words is: in a file's bytes, escaped as JSON, or in a compressed record."""
    places = {str(path): path.read_bytes() for path in home.settings.storage_dir.rglob("*") if path.is_file()}
    places |= {f"block {n}": zstandard.decompress(block) for n, block in home.sql("select * from raw_blocks")}
    return [
        (word, place)
        for word in words
        for place, content in places.items()
        if word.encode() in content or json.dumps(word)[1:-1].encode() in content
    ]


def texts(home):
    return {text for (text,) in home.sql("select normalized_content from cleaned_messages")}


def message_id(home, content):
    return home.sql("select min(message_id) from messages where content = ?", content)[0][0]


def contents(home):
    """Every row that a copy must carry, by table."""
    names = home.sql("select name from sqlite_schema where type = 'table'")
    remade = ("segment", "postings", "phrases_", "meta", "copies", "stale_weeks", "raw_blocks")
    with home.db() as db:
        kept = (name for (name,) in names if not name.startswith(remade))
        found = {name: sorted(db.execute(f"select * from {name}"), key=repr) for name in kept}
    blocks = home.sql("select * from raw_blocks order by 1")
    return found | {"raw_blocks": [(number, json.loads(zstandard.decompress(block))) for number, block in blocks]}
