-- The code and values of each English sentence, as a CodedText. Null where its sender gave none.
ALTER TABLE rejections ADD COLUMN reason_coded jsonb;
ALTER TABLE trainings ADD COLUMN detail_coded jsonb;
