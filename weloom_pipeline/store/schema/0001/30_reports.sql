-- Reports, cut into passages for search.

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
