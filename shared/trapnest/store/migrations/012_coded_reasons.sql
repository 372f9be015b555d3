-- Reasons as data: beside each English sentence, a `CodedText` ({"text", "code", "values"}) that a page can translate.
ALTER TABLE visits ADD COLUMN reasons_coded jsonb NOT NULL DEFAULT '[]'; -- one for each of `reasons`
ALTER TABLE gaps ADD COLUMN reason_coded jsonb; -- null where `reason` is empty
ALTER TABLE devices ADD COLUMN detail_coded jsonb; -- null where `detail` is empty

-- The sentences that were sent before they had codes. The list is closed, since any newer sentence brings its code.
-- Where two templates fit a sentence, the first stands.
CREATE FUNCTION legacy_templates() RETURNS TABLE (code text, template text) LANGUAGE sql IMMUTABLE AS $$ VALUES
    ('reason.confirmed_unnamed', 'Confirmed by a person.'),
    ('reason.confirmed', 'Confirmed by {name}.'),
    ('reason.unseen', 'No bird was seen or read between these times.'),
    ('reason.band_only', 'The camera did not show her; the times come from her band.'),
    ('reason.sat_about', 'She sat for about {sat_s}; a laying visit usually takes {usual_s}.'),
    ('reason.sat', 'She sat for {sat_s}; a laying visit usually takes {usual_s}.'),
    ('reason.no_band', 'No band was read.'),
    ('reason.read_once', 'Her band was read only once.'),
    ('reason.read_twice', 'Her band was read only twice.'),
    ('reason.elsewhere', 'Band {tag} was read here too, but that bird was in another nest.'),
    ('reason.broody', 'She seems broody: she has sat often and long without laying.'),
    ('reason.shared', 'Another bird was in the nest with her.'),
    ('reason.interval', 'Her previous egg was {since_s} earlier; the usual interval is {usual_s}.'),
    ('reason.in_sight', 'Eggs in sight before: {before}. After: {after}.'),
    ('reason.in_sight_unclear_before', 'Eggs in sight before: {before}, and {unclear_before} unclear. After: {after}.'),
    ('reason.in_sight_unclear_after', 'Eggs in sight before: {before}. After: {after}, and {unclear_after} unclear.'),
    ('reason.in_sight_both_unclear',
        'Eggs in sight before: {before}, and {unclear_before} unclear. After: {after}, and {unclear_after} unclear.'),
    ('reason.in_nest', 'Eggs in the nest: {before} before, {after} after.'),
    ('reason.no_look_between', 'The nest was not seen clear between her and the bird before or after.'),
    ('reason.passed', 'Eggs that passed the nest''s sensor: {n}.'),
    ('reason.weighed', 'The nest''s weight changed by {grams} g.'),
    ('reason.tally', 'The collector took {taken} and left {left}.'),
    ('reason.taken_from_under', 'Eggs may have been collected from under her.'),
    ('reason.inferred', 'No new egg was seen: it is inferred from her sitting, her rhythm and the eggs accounted for.'),
    ('reason.glimpsed', 'Her egg showed while she sat.'),
    ('reason.borne_out', 'Her egg was hidden when she left, or the earlier ones were taken; later counts bear it out.'),
    ('reason.uncovered', 'What else came into sight was probably an earlier bird''s egg, uncovered, or not an egg.'),
    ('reason.broker_restarted', 'The broker restarted, and may have lost messages'),
    ('reason.no_looks', 'No looks arrived'),
    ('reason.no_heartbeat', 'No heartbeat arrived'),
    ('reason.camera_down', 'The camera was down'),
    ('reason.reader_down', 'The reader was down'),
    ('reason.picture_dark', 'The picture of nest {nest} is too dark'),
    ('reason.picture_burnt_out', 'The picture of nest {nest} is burnt out'),
    ('reason.picture_blurred', 'The picture of nest {nest} is blurred'),
    ('reason.picture_covered', 'The picture of nest {nest} is covered'),
    ('reason.picture_moved', 'The picture of nest {nest} has shifted, since the camera was moved'),
    -- What cameras and readers said in their heartbeats, which became the reasons of their gaps.
    ('camera.blank', 'its picture is blank: no light, or a covered lens'),
    ('camera.no_detector', 'no detector answers'),
    ('camera.overloaded', 'overloaded, so looking less often'),
    ('camera.video_ended', 'its video has ended'),
    ('camera.crashed', 'stopped on a fault; see the camera''s log'),
    ('camera.stream_ended', 'its stream ended'),
    ('camera.stream_has_no_video', 'its stream has no video'),
    ('camera.undecodable', 'none of its pictures can be decoded'),
    ('camera.not_a_picture', 'its answer is not a picture'),
    ('camera.bad_address', 'its address is not valid; write / and # in a password as %2F and %23'),
    ('camera.endless_answer', 'its answer does not end; give the address of a snapshot, not of a stream'),
    ('camera.fell_behind', 'it fell {lag_s} s behind its stream'),
    ('camera.http_status', 'it answered {status} {reason}'),
    ('camera.stream_unreadable', 'cannot read its stream: {cause}'),
    ('camera.fetch_failed', 'cannot fetch its picture: {cause}'),
    ('modbus.no_answer', 'Unit {unit} does not answer. Check its power, wiring and address')
$$;

-- The regular expression for a template, with a group for each value: a length of time, some text, or a count.
CREATE FUNCTION legacy_pattern(template text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    pattern text := replace(template, '.', '[.]');
BEGIN
    pattern := regexp_replace(pattern, '\{(sat|usual|since)_s\}', '([0-9]{1,9} (?:seconds|minutes|hours|days))', 'g');
    pattern := regexp_replace(pattern, '\{(name|tag|grams|nest|reason|cause)\}', '(.+)', 'g');
    pattern := regexp_replace(pattern, '\{\w+\}', '([0-9]{1,9}|unknown)', 'g');
    RETURN '^' || pattern || '$';
END $$;

CREATE FUNCTION coded_verbatim(words text) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('text', words, 'code', 'verbatim', 'values', jsonb_build_object('text', words));

-- The value that a group of `legacy_pattern` stands for.
CREATE FUNCTION legacy_value(name text, words text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF name IN ('name', 'tag', 'grams', 'nest', 'reason') THEN
        RETURN to_jsonb(words);
    ELSIF name = 'cause' THEN
        RETURN coded_verbatim(words);
    ELSIF name IN ('sat_s', 'usual_s', 'since_s') THEN
        RETURN to_jsonb(extract(epoch FROM words::interval)::bigint);
    ELSIF words = 'unknown' THEN
        RETURN 'null';
    END IF;
    RETURN to_jsonb(words::integer);
END $$;

-- The `CodedText` for a sentence that came with no code. One that no template fits is kept verbatim.
CREATE FUNCTION coded_from_english(sentence text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    known record;
    groups text[];
BEGIN
    FOR known IN SELECT * FROM legacy_templates() WHERE starts_with(sentence, split_part(template, '{', 1)) LOOP
        groups := regexp_match(sentence, legacy_pattern(known.template));
        IF groups IS NOT NULL THEN
            RETURN jsonb_build_object('text', sentence, 'code', known.code, 'values', (
                SELECT coalesce(jsonb_object_agg(name[1], legacy_value(name[1], groups[place])), '{}')
                FROM regexp_matches(known.template, '\{(\w+)\}', 'g') WITH ORDINALITY AS names (name, place)
            ));
        END IF;
    END LOOP;
    RETURN coded_verbatim(sentence);
END $$;

CREATE FUNCTION all_coded_from_english(sentences text[]) RETURNS jsonb LANGUAGE sql STABLE RETURN (
    SELECT coalesce(jsonb_agg(coded_from_english(sentence) ORDER BY place), '[]')
    FROM unnest(sentences) WITH ORDINALITY AS given (sentence, place)
);

-- Converts what is stored. Nothing that a reader has seen changes, so the triggers are off: no feed entry, webhook or
-- summary follows. Visits repeat a few thousand sentences, so each distinct one is converted once.
ALTER TABLE visits DISABLE TRIGGER USER;
ALTER TABLE gaps DISABLE TRIGGER USER;

CREATE TEMPORARY TABLE converted AS
SELECT sentence, coded_from_english(sentence) AS coded FROM (SELECT DISTINCT unnest(reasons) FROM visits) s (sentence);
CREATE INDEX ON converted USING hash (sentence);
ANALYZE converted;
UPDATE visits SET reasons_coded = (
    SELECT jsonb_agg((SELECT coded FROM converted WHERE sentence = given.sentence) ORDER BY place)
    FROM unnest(reasons) WITH ORDINALITY AS given (sentence, place)
) WHERE reasons <> '{}';
DROP TABLE converted;

UPDATE overruled SET word = word || jsonb_build_object(
    'reasons_coded', all_coded_from_english(ARRAY(SELECT jsonb_array_elements_text(word -> 'reasons')))
);
UPDATE gaps SET reason_coded = coded_from_english(reason) WHERE reason <> '';
UPDATE devices SET detail_coded = coded_from_english(detail) WHERE detail <> '';

ALTER TABLE visits ENABLE TRIGGER USER;
ALTER TABLE gaps ENABLE TRIGGER USER;

-- Converts what still comes in English alone: from a barn box that is not yet upgraded, or from an older outbox.
-- The recorder's upserts pass through BEFORE INSERT too, so no trigger is needed on UPDATE.
CREATE FUNCTION add_codes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    CASE tg_table_name
        WHEN 'visits' THEN new.reasons_coded := all_coded_from_english(new.reasons);
        WHEN 'gaps' THEN new.reason_coded := coded_from_english(new.reason);
        WHEN 'devices' THEN new.detail_coded := coded_from_english(new.detail);
    END CASE;
    RETURN new;
END $$;
CREATE TRIGGER add_codes BEFORE INSERT ON visits
FOR EACH ROW WHEN (new.reasons_coded -> 0 IS NULL AND new.reasons <> '{}') EXECUTE FUNCTION add_codes();
CREATE TRIGGER add_codes BEFORE INSERT ON gaps
FOR EACH ROW WHEN (new.reason_coded IS NULL AND new.reason <> '') EXECUTE FUNCTION add_codes();
CREATE TRIGGER add_codes BEFORE INSERT ON devices
FOR EACH ROW WHEN (new.detail_coded IS NULL AND new.detail <> '') EXECUTE FUNCTION add_codes();

-- A correction overrules, and its undoing restores, the coded reasons together with the English.
-- `trapnest.store.corrections` explains these two functions.
CREATE OR REPLACE FUNCTION word_on(v visits) RETURNS jsonb LANGUAGE sql STABLE RETURN jsonb_build_object(
    'retracted', v.retracted, 'tag', v.tag, 'eggs', v.eggs, 'basis', v.basis, 'confidence', v.confidence,
    'review', v.review, 'reasons', v.reasons, 'reasons_coded', v.reasons_coded, 'candidates', v.candidates
);

CREATE OR REPLACE FUNCTION as_it_stands(v visits) RETURNS visits LANGUAGE plpgsql AS $$
DECLARE
    latest corrections;
    sentence text;
BEGIN
    v := jsonb_populate_record(v, (SELECT word FROM overruled WHERE visit = v.id));
    SELECT * INTO latest FROM corrections WHERE visit = v.id AND undone IS NULL ORDER BY id DESC LIMIT 1;
    IF found THEN
        sentence := format('Confirmed by %s.', latest.author);
        v.retracted := false;
        v.tag := latest.tag;
        v.eggs := latest.eggs;
        v.basis := 'confirmed';
        v.confidence := 1;
        v.review := false;
        v.reasons := sentence || v.reasons;
        v.reasons_coded := jsonb_build_object(
            'text', sentence, 'code', 'reason.confirmed', 'values', jsonb_build_object('name', latest.author)
        ) || v.reasons_coded;
    END IF;
    RETURN v;
END $$;
