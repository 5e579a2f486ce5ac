-- Reports: what the model was paid for, what stands in each report file, and the passages that search reads.

-- The verified claims of one call. reports/notes.py has the layout of `note`.
create table report_notes (
    -- A hash of the model, the prompt and everything read, so it is known before the call is made.
    note_key text not null unique,
    -- The key of the report it was written for.
    report_key text not null,
    -- 0 while the next run must try it again.
    is_settled integer not null,
    -- The size of its claims in a later prompt.
    tokens integer not null,
    -- JSON lists: the chats behind it, the messages it read itself, and the notes it merged.
    chats text not null,
    message_ids text not null,
    children text not null,
    note text not null
) strict;

-- One row a report file, as JSON; report_index.json is written from these.
create table report_entries (
    report_key text primary key,
    entry text not null
) strict;

create table report_chunks (
    chunk_id integer primary key,
    report_kind text not null check (report_kind in ('person', 'group', 'main', 'persona')),
    -- The person or group the report is about; person 0 for the main report and the owner's persona.
    person_id integer,
    chat_id integer,
    display_name text not null,
    title text not null,
    content text not null,
    -- Relative to the reports folder.
    path text not null,
    -- What the whole report was drawn from, so that a twin's limits can be enforced:
    -- a JSON list of chat ids, and the time of the latest message read.
    source_chats text not null,
    source_until integer not null
) strict;
create index report_chunks_by_path on report_chunks (path);
