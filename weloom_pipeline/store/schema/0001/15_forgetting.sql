-- What the user has had forgotten, and what keeps it from being imported again. No words or names: only hashes.

create table forgettings (
    forgetting_id integer primary key,
    kind text not null check (kind in ('chat', 'person', 'message')),
    -- A JSON list of the chat, person or message ids that the user named.
    ids text not null,
    forgotten_at integer not null,
    message_count integer not null default 0,
    -- How far the work has come. The next build or forget carries on from here.
    stage text not null default 'ordered' check (stage in ('ordered', 'removed', 'finished'))
) strict;
insert into meta values ('next_forgetting_id', 1);

-- The ways to recognise a forgotten chat or account; store/forgotten.py makes the keys.
create table tombstones (
    key integer not null,
    forgetting_id integer not null,
    primary key (key, forgetting_id)
) strict, without rowid;

-- Messages that no import may bring back or replace.
create table message_tombstones (
    forgetting_id integer not null,
    chat_id integer not null,
    chat_key integer not null,
    create_time integer not null,
    sender_key integer not null,
    msg_type text not null,
    id_key integer,
    -- Sixteen bits each: enough to tell one second's messages apart, too few to work the text out from.
    content_check integer not null,
    words_check integer not null,
    -- 0 for a message that stays, changed: it quoted a forgotten one, or holds a secret that one gave away.
    is_gone integer not null
) strict;

-- Which export held which chat, by import_files.digest.
create table export_chats (
    digest text not null,
    chat_id integer not null,
    primary key (digest, chat_id)
) strict, without rowid;

-- Exports that hold something forgotten, and so are read again once that is lifted.
create table withheld_exports (
    digest text primary key
) strict, without rowid;

-- The backups and exported files that WeLoom wrote, for `forget` to delete or to name.
create table copies (
    path text primary key,
    is_backup integer not null
) strict, without rowid;
