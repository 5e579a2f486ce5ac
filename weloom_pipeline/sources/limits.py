"""What an import refuses to read. Each limit is far above what real exports hold; docs/exports.md lists them."""

MB = 1024**2
GB = 1024**3

FILE_BYTES = 32 * GB
"""Of one export, and of all the exports in one zip once unpacked. Media in a zip is never unpacked."""
RECORD_BYTES = 128 * MB
"""Of what must be held in memory at once: one message, line, assistant conversation or header."""
MESSAGE_CHARACTERS = 1_000_000
NESTING = 500
"""Levels of JSON that are always read. The parser gives up somewhere past it, at Python's recursion limit."""
ZIP_DEPTH = 2
"""A zip may hold zips, but those may not."""
ZIP_RATIO = 250
ZIP_RATIO_FROM = 64 * MB
"""Past this unpacked size a zip may not grow more than `ZIP_RATIO` times. Chats grow 5 to 60 times."""

TOO_LARGE = f"is larger than the limit of {FILE_BYTES // GB} GB; export it in several parts"
RECORD_TOO_LARGE = f"holds a single record larger than the limit of {RECORD_BYTES // MB} MB"
