-- The living memory. memory_terms and memory_vectors are derived from memories; the rest cannot be remade.

create table partitions (
    partition_id integer primary key,
    persona text not null,
    project text not null,
    unique (persona, project)
) strict;
insert into partitions values (0, 'default', 'default');

-- A chat that is not listed here is in partition 0.
create table chat_partitions (
    chat_id integer primary key,
    partition_id integer not null
) strict;

create index message_rows_by_event on message_rows (source_id)
    -- Not `in`, which makes every insert a quarter slower.
    where msg_type = 'user' or msg_type = 'assistant' or msg_type = 'tool' or msg_type = 'system';

-- One row a version: a change adds a row and closes the one before it.
create table memories (
    memory_id integer primary key autoincrement,
    partition_id integer not null,
    kind text not null,
    domain text not null,
    subject text not null,
    key text not null,
    -- What two memories under one key are compared by.
    value text not null,
    text text not null,
    importance real not null,
    confidence real not null,
    emotion text,
    trigger text,
    -- When a task or an event takes place.
    happens_at integer,
    valid_from integer not null,
    valid_until integer,
    -- When it was last said.
    confirmed_at integer not null,
    status text not null,
    replaced_by integer,
    method text not null,
    created_at integer not null
) strict;
create index memories_by_key on memories (partition_id, subject, key);
create index memories_by_status on memories (partition_id, status);
create index memories_by_kind on memories (partition_id, kind, importance, confirmed_at) where status = 'active';
create index memories_by_successor on memories (replaced_by) where replaced_by is not null;

create table memory_evidence (
    memory_id integer not null,
    quote text not null,
    said_at integer not null,
    -- The archive's message; null for words given by hand or told to a twin.
    message_id integer,
    -- The twin conversation, and the person whose twin heard the words.
    conversation text,
    heard_by integer
) strict;
create index memory_evidence_by_memory on memory_evidence (memory_id);
create index memory_evidence_by_message on memory_evidence (message_id) where message_id is not null;

-- Words that wait for background extraction: a recorded message, or what a twin was told.
create table memory_queue (
    item_id integer primary key autoincrement,
    partition_id integer not null,
    message_id integer,
    -- JSON: the words told to a twin, which are no part of the archive.
    told text,
    conversation text,
    heard_by integer,
    domain text,
    -- A worker has the item until then.
    leased_until integer not null default 0,
    failed integer not null default 0
) strict;

-- A message with no row here is pending.
create table memory_extractions (
    message_id integer primary key,
    state text not null check (state in ('queued', 'done', 'fallback', 'failed', 'withheld'))
) strict;
create index memory_extractions_unusual on memory_extractions (state) where state != 'done';

-- Holds ids and reasons. The only text is a recall's masked query.
create table memory_audit (
    audit_id integer primary key autoincrement,
    partition_id integer not null,
    time integer not null,
    action text not null,
    reason text not null,
    memory_id integer,
    message_id integer,
    query text,
    -- JSON: the other memories concerned.
    related text not null
) strict;
create index memory_audit_by_partition on memory_audit (partition_id);

create table core_personas (
    persona text not null,
    version integer not null,
    content text not null,
    created_at integer not null,
    primary key (persona, version)
) strict;

create table checkpoints (
    checkpoint_id integer primary key autoincrement,
    partition_id integer not null,
    state text not null,
    session text,
    -- The last message that the state takes into account.
    message_id integer,
    created_at integer not null
) strict;
create index checkpoints_by_partition on checkpoints (partition_id);

create table memory_terms (
    partition_id integer not null,
    -- Negative for the terms of a habit's trigger.
    term integer not null,
    -- Tenths of importance * 2^40 + memory_id, so that a common term yields its best memories first.
    rank integer not null,
    primary key (partition_id, term, rank)
) strict, without rowid;

-- A memory's rows in memory_terms, as an array of 64-bit terms.
create table memory_term_lists (
    memory_id integer primary key,
    rank integer not null,
    terms blob not null
) strict;

-- Vectors in sqlite-vec's int8 form. The model '' is the local hashed one.
create table memory_vectors (
    vector_id integer primary key,
    memory_id integer not null,
    model text not null,
    vector blob not null,
    unique (memory_id, model)
) strict;

-- Each vector's signs in sqlite-vec's bit form, narrow enough to scan.
create table memory_signs (
    partition_id integer not null,
    model text not null,
    memory_id integer not null,
    signs blob not null,
    primary key (partition_id, model, memory_id)
) strict, without rowid;
