-- Conversations with twins. Nothing here is indexed or searched, so a twin's words never become evidence.

create table twin_conversations (
    conversation_id integer primary key autoincrement,
    person_id integer not null,
    -- Who is speaking to the twin; null for the owner.
    with_id integer,
    -- The last day that the twin knows of, as YYYY-MM-DD.
    until text,
    title text not null,
    -- Stands for the exchanges up to `summarised_through`.
    summary text not null default '',
    summarised_through integer not null default 0,
    updated_at integer not null
) strict;

-- One message to a twin, and its reply.
create table twin_exchanges (
    exchange_id integer primary key autoincrement,
    conversation_id integer not null,
    time integer not null,
    text text not null,
    -- twin/records.py `Reply`, as JSON.
    reply text not null
) strict;
create index twin_exchanges_by_conversation on twin_exchanges (conversation_id);

-- "She wouldn't say that." A correction outlives its conversation.
create table twin_corrections (
    correction_id integer primary key autoincrement,
    person_id integer not null,
    exchange_id integer unique,
    -- The twin's last day when it said this: a twin of an earlier day must not read it.
    until text,
    -- A JSON list of the accounts that the twin stood for: without one of them it must not read this either.
    accounts text not null,
    prompt text not null,
    rejected text not null,
    better text not null,
    time integer not null
) strict;

-- Derived: measured habits, kept for one revision of the record.
create table twin_voices (
    casting text primary key,
    revision integer not null,
    voice text not null
) strict;
