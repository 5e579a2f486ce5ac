-- The term index. All of it is derived from message_rows; store/segments.py has the layout.

create table segments (
    segment_id integer primary key,
    size integer not null,
    live integer not null,
    -- One bit a position, set once a later segment has taken that message over.
    dead blob,
    -- Set when it holds forgotten words: the next build rewrites it.
    must_purge integer not null default 0
) strict;

create table segment_arrays (
    segment_id integer not null,
    name text not null,
    data blob not null,
    unique (segment_id, name)
) strict;

create table postings (
    -- segment_id * 2^40 + the block's first term.
    block_key integer primary key,
    terms blob not null,
    ends blob not null,
    gaps blob not null
) strict;

-- Weeks of a chat that the next build must derive again.
create table stale_weeks (
    chat_id integer not null,
    week integer not null,
    primary key (chat_id, week)
) strict, without rowid;

-- Messages recorded since the last build: in message_rows, but in no segment yet.
create table unindexed_messages (
    message_id integer primary key
) strict;
