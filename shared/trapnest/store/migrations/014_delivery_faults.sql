-- Why a delivery failed, as a CodedText: {"text", "code", "values"}. It is null wherever `fault` is empty.
ALTER TABLE destinations ADD COLUMN fault_coded jsonb;
ALTER TABLE deliveries ADD COLUMN fault_coded jsonb;

-- Converts one stored sentence. Some end in a second sentence, which becomes the value `cause` or `detail`.
CREATE FUNCTION code_delivery_fault(fault text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    known record;
    part record;
    facts jsonb := '{}';
BEGIN
    SELECT code, names, regexp_match(fault, '^' || pattern || '$') AS parts INTO known FROM (VALUES
        (1, 'delivery.gone', 'It answered 410 Gone, which asks for no more', '{}'::text[]),
        (2, 'delivery.refused_with_detail', 'It answered ((?:(?!\. ).)*)\. (.*)', '{answer,detail}'),
        (3, 'delivery.refused', 'It answered (.*)', '{answer}'),
        (4, 'delivery.redirected', 'Give the address that it redirects to', '{}'),
        (4, 'delivery.timeout', 'It did not answer within (\d+) s', '{timeout_s}'),
        (4, 'delivery.unreachable', 'It cannot be reached: (.*)', '{cause}'),
        (4, 'delivery.not_http', 'What answered is not an HTTP server, or it broke off', '{}'),
        (4, 'delivery.not_a_server', '(\S+) is not the address of a server\. .*', '{host}'),
        (4, 'delivery.needs_https', '(\S+) is outside the farm''s own network, .*', '{host}'),
        (4, 'delivery.internal_error', 'Trapnest could not send it\. .*', '{}'),
        (4, 'farmos.wrong_version', 'Its version of farmOS is (.*)\. Trapnest works with 3 and 4', '{version}'),
        (4, 'farmos.module_missing', 'It has no (\S+)\. Install the Animal, .*', '{type}'),
        (4, 'farmos.login_refused', 'It refused the login\. .*', '{}'),
        (4, 'farmos.not_the_api', 'What answered is not farmOS''s API\. .*', '{}'),
        (4, 'home_assistant.no_answer_yet', 'It has not answered yet', '{}'),
        (4, 'home_assistant.unreachable', 'Its broker cannot be reached', '{}'),
        (4, 'home_assistant.disconnected', 'Its broker went away', '{}'),
        (4, 'home_assistant.login_refused', 'Its broker answered ''(.*)''\. Check .*', '{answer}'),
        (4, 'system.connection_refused', 'Connection refused', '{}'),
        (4, 'system.connection_reset', 'Connection reset by peer', '{}'),
        (4, 'system.no_route', 'No route to host', '{}'),
        (4, 'system.network_unreachable', 'Network is unreachable', '{}'),
        (4, 'system.unknown_host', 'Name or service not known', '{}'),
        (4, 'system.dns_failure', 'Temporary failure in name resolution', '{}'),
        (5, 'verbatim', '(.*)', '{text}')
    ) sentences (priority, code, pattern, names)
    WHERE fault ~ ('^' || pattern || '$') ORDER BY priority LIMIT 1;

    FOR part IN SELECT * FROM unnest(known.names, known.parts) parts (name, words) WHERE name IS NOT NULL LOOP
        facts := facts || jsonb_build_object(part.name, CASE
            WHEN part.name IN ('cause', 'detail') THEN code_delivery_fault(part.words)
            WHEN part.name = 'timeout_s' THEN to_jsonb(part.words::numeric)
            ELSE to_jsonb(part.words)
        END);
    END LOOP;
    RETURN jsonb_build_object('text', fault, 'code', known.code, 'values', facts);
END $$;

UPDATE destinations SET fault_coded = code_delivery_fault(fault) WHERE fault <> '';
UPDATE deliveries SET fault_coded = code_delivery_fault(fault) WHERE fault <> '';
DROP FUNCTION code_delivery_fault;
