-- Views for other programs. docs/integrations.md describes each. Columns may be added, but none is changed or removed.
CREATE SCHEMA reports;

CREATE VIEW farm_zone AS SELECT coalesce(
    (SELECT site ->> 'timezone' FROM site_versions ORDER BY version DESC LIMIT 1), 'UTC'
) AS zone;

CREATE VIEW reports.visits AS
SELECT v.id, v.barn, v.nest, v.tag, b.bird, (v.start AT TIME ZONE (SELECT zone FROM farm_zone))::date AS day,
    v.start AS came, v."end" AS went, v.eggs, v.basis, v.confidence, v.review
FROM visits v LEFT JOIN bands b ON b.tag = v.tag AND b.since <= v.start AND v.start < b.until
WHERE NOT v.retracted;

CREATE VIEW reports.eggs AS
SELECT id AS visit, number, barn, nest, tag, bird, day, came, went, basis, confidence, review
FROM reports.visits, generate_series(1, eggs) number WHERE eggs > 0;

CREATE VIEW reports.daily_eggs AS
SELECT day, place AS barn, observed, visits, seen + inferred + confirmed AS eggs, seen, inferred, confirmed
FROM laying_days FULL JOIN watched_days USING (day, place) WHERE place NOT LIKE 'file:%';

CREATE VIEW reports.collected_eggs AS
SELECT e.code, e.barn, e.nest, e.collected, e.tag, b.bird AS dam, e.fit, e.cracked, e.weight_g
FROM eggs e LEFT JOIN bands b ON b.tag = e.tag AND b.since <= e.laid AND e.laid < b.until;

CREATE VIEW reports.birds AS SELECT id, band, sex, hatched, sire, dam, line, pen, departed, fate FROM flock;

CREATE VIEW reports.traits AS
SELECT s.name AS season, with_inferred, bird, eggs, seen, inferred, confirmed, days_observed, laying_rate, first_egg,
    age_at_first_egg_d, clutches, mean_clutch, longest_clutch, pauses, laying_interval_h, time_of_lay_h,
    time_in_nest_min, fertility, hatchability
FROM traits JOIN seasons s ON s.id = season;

CREATE VIEW reports.readings AS
SELECT barn, nullif(nest, '') AS nest, sensor, name, unit, r.time, r.value FROM readings r JOIN series s ON s.id = series;

CREATE VIEW reports.quarter_hours AS
SELECT barn, nullif(nest, '') AS nest, sensor, name, unit, start AS time, readings, total / readings AS mean, lowest,
    highest
FROM reading_quarters JOIN series s ON s.id = series;

CREATE VIEW reports.gaps AS
SELECT barn, kind, device, start AS began, "end" AS ended, reason FROM gaps WHERE NOT retracted;

CREATE VIEW reports.devices AS
SELECT barn, kind, device, heard, ok AND heard > now() - interval '100 s' AS working, detail FROM devices;

CREATE VIEW reports.alerts AS SELECT id, kind, subject, text, raised, ended, acknowledged FROM alerts;
