-- The terms of the report passages, in sorted blocks; search/passages.py has the layout. Any change to a passage
-- empties it, and changes the stamp by which readers know to load the passages again.
create table postings_of_passages (
    last_entry integer primary key,
    entries blob not null
) strict;
insert into meta values ('passages_stamp', 0);
create trigger passage_added after insert on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; delete from postings_of_passages; end;
create trigger passage_changed after update on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; delete from postings_of_passages; end;
create trigger passage_removed after delete on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; delete from postings_of_passages; end;

-- One vector a scene, in sqlite-vec's float32 form. All are from the model that meta's `embedding_model` names.
create table scene_vectors (
    -- The scene's first message.
    message_id integer primary key,
    -- A hash of the text that was embedded.
    digest blob not null,
    vector blob not null
) strict;
