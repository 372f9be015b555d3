-- Gives their codes to the rejections that were stored in English alone, so that a page can translate them.

-- Converts one stored sentence. One about a single value begins with that value's name, and ends in its `reason`.
CREATE FUNCTION code_rejection(sentence text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    known record;
    part record;
    facts jsonb := '{}';
BEGIN
    SELECT code, names, regexp_match(sentence, '^' || pattern || '$') AS parts INTO known FROM (VALUES
        (1, 'message.too_large', 'larger than ([0-9]{1,9}) bytes', '{limit}'::text[]),
        (1, 'message.unknown_device', 'the site file has no such camera or nest', '{}'),
        (1, 'modbus.no_answer', 'Unit ([0-9]{1,9}) does not answer\. .*', '{unit}'),
        (1, 'sensor.bad_name', 'a value''s name is up to 64 letters, .*', '{}'),
        (1, 'sensor.bad_time', 'time: write it as .*', '{}'),
        (1, 'sensor.bad_topic', 'publish on trapnest/v1/BARN/sensor/NAME, .*', '{}'),
        (1, 'sensor.nested_value', 'send a number, or true or false\. .*', '{}'),
        (1, 'sensor.no_mapped_field', 'it has none of the fields in the site file: (.*)', '{fields}'),
        (1, 'sensor.no_name', 'each value needs a name, .*', '{}'),
        (1, 'sensor.no_such_barn', 'there is no barn (\S+)\. The barns here are: (.*)', '{barn,barns}'),
        (1, 'sensor.no_such_nest', 'nest: barn (\S+) has no nest (.*)', '{barn,nest}'),
        (1, 'sensor.no_value', 'it holds no value\. .*', '{}'),
        (1, 'sensor.not_a_number', '[''"](.*)[''"] is not a number\. .*', '{value}'),
        (1, 'sensor.not_json', 'not JSON, from character ([0-9]{1,9})\. .*', '{position}'),
        (1, 'sensor.tag_needs_nest', 'a band is read at a nest\. .*', '{}'),
        (1, 'sensor.tag_not_text', 'send a band as text, .*', '{}'),
        (1, 'sensor.too_large', 'larger than ([0-9]{1,9}) kB', '{kb}'),
        (1, 'sensor.wrong_clock', 'time: its clock says (.*)\. Set it, .*', '{time}'),
        (1, 'sensor.wrong_nest', 'nest: this sensor is at nest (\S+)\. .*', '{nest}'),
        (2, 'invalid_field', '([^: ]+): (.*)', '{field,reason}'),
        (3, 'verbatim', '(.*)', '{text}')
    ) sentences (priority, code, pattern, names)
    WHERE sentence ~ ('^' || pattern || '$') ORDER BY priority LIMIT 1;

    FOR part IN SELECT * FROM unnest(known.names, known.parts) parts (name, words) WHERE name IS NOT NULL LOOP
        facts := facts || jsonb_build_object(part.name, CASE
            WHEN part.name = 'reason' THEN code_rejection(part.words)
            WHEN part.name IN ('kb', 'limit', 'position', 'unit') THEN to_jsonb(part.words::integer)
            ELSE to_jsonb(part.words)
        END);
    END LOOP;
    RETURN jsonb_build_object('text', sentence, 'code', known.code, 'values', facts);
END $$;

UPDATE rejections SET reason_coded = code_rejection(reason) WHERE reason_coded IS NULL;
DROP FUNCTION code_rejection;
