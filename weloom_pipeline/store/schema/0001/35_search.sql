-- Readers keep an index of the report passages in memory, and rebuild it when this stamp changes.
insert into meta values ('passages_stamp', 0);
create trigger passage_added after insert on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; end;
create trigger passage_changed after update on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; end;
create trigger passage_removed after delete on report_chunks
begin update meta set value = random() where name = 'passages_stamp'; end;

-- One vector a scene, in sqlite-vec's float32 form. All are from the model that meta's `embedding_model` names.
create table scene_vectors (
    -- The scene's first message.
    message_id integer primary key,
    -- A hash of the text that was embedded.
    digest blob not null,
    vector blob not null
) strict;
