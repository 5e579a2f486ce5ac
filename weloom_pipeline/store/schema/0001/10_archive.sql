-- The record: who said what, where and when. Only `forget` removes anything from these tables.

create table meta (
    name text primary key,
    value any
) strict, without rowid;
insert into meta values ('revision', 0), ('next_message_id', 1), ('next_block_id', 1), ('next_segment_id', 1),
    ('next_chat_id', 1), ('next_account_id', 1);

create table accounts (
    account_id integer primary key,
    platform text not null,
    source_id text not null,
    name text not null,
    -- Orders rival names: a chat's title beats a sender's label, then the latest wins.
    name_rank integer not null default 0,
    -- The account that stands for this one's person, once the user has linked them.
    linked_to integer,
    is_owner integer not null default 0,
    -- What the user said, which beats every export: 1, 0 or null.
    owner_choice integer,
    -- Person 0 is the owner.
    person_id integer as (case when is_owner then 0 else coalesce(linked_to, account_id) end) stored,
    unique (platform, source_id)
) strict;
create index accounts_by_person on accounts (person_id);

-- Every name an account has gone by, and the aliases the user gave it.
create table account_names (
    account_id integer not null,
    name text not null,
    is_alias integer not null default 0,
    primary key (account_id, name)
) strict, without rowid;

create table sessions (
    chat_id integer primary key,
    session_id text not null unique,
    platform text not null,
    -- The contact, group or conversation in the exporter's terms; `name:...` where no export gave an id.
    source_account_id text not null,
    -- The account whose export first brought this chat, where the file says.
    exporter_id text,
    display_name text not null,
    session_type text not null check (session_type in ('private', 'group')),
    message_count integer not null default 0,
    first_time integer,
    last_time integer,
    -- The record's revision when a message here last changed.
    revision integer not null default 0
) strict;

create table members (
    chat_id integer not null,
    account_id integer not null,
    message_count integer not null default 0,
    first_time integer,
    last_time integer,
    -- Whether an export of this chat showed the account as its own, or as someone else's.
    marked_self integer not null default 0,
    marked_other integer not null default 0,
    primary key (chat_id, account_id)
) strict, without rowid;
create index members_by_account on members (account_id);

create table message_rows (
    message_id integer primary key,
    chat_id integer not null,
    create_time integer not null,
    -- Order within the second.
    ordinal integer not null,
    -- Null for a notice.
    account_id integer,
    -- The exporter's stable id (an event's event_id), where there is one.
    source_id text,
    msg_type text not null,
    kind integer not null,
    -- content, words and quoted are as exported, secrets included: read `cleaned_messages` instead.
    content text,
    -- The readable part of content; null when that is all of it.
    words text,
    quoted text,
    -- The source_id of the message this one quotes.
    reply_to text,
    edit_time integer,
    -- block_id * 4096 + index: where raw_blocks holds the original record.
    raw_ref integer,

    -- Derived from the columns above by a build.
    reason integer not null,
    quality integer not null,
    -- The masked text; null when cleaning changed nothing.
    clean_text text,
    clean_quoted text,
    -- The first message of the speaker's burst, on messages that are speech.
    burst_id integer,
    -- On a burst's first message: the burst it answers.
    answers_id integer
) strict;
create index message_rows_by_time on message_rows (chat_id, create_time, ordinal);

-- Another export's reading of a message, kept when it differs from the one in use.
create table message_variants (
    message_id integer not null,
    content text not null,
    raw_ref integer,
    unique (message_id, content)
) strict;

-- Original records: a zstd-compressed JSON array a block.
create table raw_blocks (
    block_id integer primary key,
    records blob not null
) strict;

create table import_files (
    path text primary key,
    -- Sizes and modification times, to skip an unchanged file unread.
    stamp text not null,
    -- A hash of the content, to skip a moved or copied file unparsed.
    digest text,
    format text,
    rows_read integer not null default 0,
    rows_new integer not null default 0,
    -- Why the file was refused; null when it was not.
    rejection text,
    imported_at integer not null
) strict;

create table message_kinds (
    kind integer primary key,
    name text not null,
    -- Whether the text is the sender's own speech.
    is_speech integer not null
) strict;
insert into message_kinds values
    (0, 'text', 1), (1, 'reply', 1), (2, 'voice', 1), (3, 'link', 0), (4, 'file', 0), (5, 'forward', 0),
    (6, 'location', 0), (7, 'card', 0), (8, 'payment', 0), (9, 'image', 0), (10, 'video', 0), (11, 'sticker', 0),
    (12, 'call', 0), (13, 'notice', 0), (14, 'recalled', 0), (15, 'other', 0), (16, 'persona', 0),
    (17, 'reference', 0);

create table cleaning_reasons (
    reason integer primary key,
    name text not null,
    decision text not null
) strict;
insert into cleaning_reasons values
    (0, 'speech', 'keep'), (1, 'shared_content', 'keep'), (2, 'secret_masked', 'keep'), (3, 'empty', 'drop'),
    (4, 'placeholder', 'drop'), (5, 'markup', 'drop'), (6, 'notice', 'drop'), (7, 'recalled', 'drop');

create view people as
select person_id, person_id = 0 as is_owner,
    (select name from accounts a where a.person_id = p.person_id
     order by a.account_id != p.person_id, a.name = a.source_id, a.account_id limit 1) as name
from (select distinct person_id from accounts) p;

create view messages as
select m.message_id, s.session_id, m.create_time, m.msg_type, m.content, coalesce(a.is_owner, 0) as is_self,
    m.chat_id, m.account_id, a.person_id, m.source_id
from message_rows m join sessions s using (chat_id) left join accounts a using (account_id);

-- One row a message. normalized_content is empty where cleaning dropped the message.
create view cleaned_messages as
select m.message_id, m.chat_id, m.create_time, m.ordinal, m.account_id, a.person_id, a.name as speaker,
    case when m.account_id is null then 'system' when a.is_owner then 'self' else 'other' end as speaker_role,
    (select name from message_kinds k where k.kind = m.kind) as content_kind,
    case when m.reason > 2 then '' else coalesce(m.clean_text, m.words, m.content) end as normalized_content,
    m.clean_quoted as quoted_content, m.quality / 100.0 as quality_score,
    m.reason <= 2 as is_kept, m.reason <= 2 and m.kind <= 2 as is_speech, m.burst_id, m.answers_id
from message_rows m left join accounts a using (account_id);

create view cleaning_decisions as
select m.message_id, r.decision, r.name as reason from message_rows m join cleaning_reasons r using (reason);

-- A burst's bubbles, one a line. No burst lasts longer than an hour.
create view bursts as
select m.message_id as burst_id, m.chat_id, m.create_time, m.account_id, m.answers_id, m.quality,
    (select group_concat(text, char(10)) from (
        select coalesce(b.clean_text, b.words, b.content) as text from message_rows b
        where b.chat_id = m.chat_id and b.create_time between m.create_time and m.create_time + 3600
            and b.burst_id = m.message_id
        order by b.create_time, b.ordinal, b.message_id)) as text
from message_rows m where m.burst_id = m.message_id;

create view conversation_turns as
select r.burst_id as turn_id, s.session_id, r.chat_id, r.create_time, r.account_id, a.person_id,
    p.burst_id as prompt_id, p.account_id as prompt_account_id, p.text as prompt_text, r.text as response_text,
    coalesce((select c.text from bursts c where c.burst_id = p.answers_id), '') as context_text,
    (r.quality + p.quality) / 200.0 as quality_score
from bursts r join bursts p on p.burst_id = r.answers_id
    join sessions s on s.chat_id = r.chat_id join accounts a on a.account_id = r.account_id;
