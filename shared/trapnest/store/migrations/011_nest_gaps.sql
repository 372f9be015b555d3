-- A camera that works may still be blind to one nest, whose picture cannot be counted. Both are null for other gaps.
ALTER TABLE gaps ADD COLUMN nest text, ADD COLUMN fault text;

CREATE OR REPLACE VIEW reports.gaps AS
SELECT barn, kind, device, start AS began, "end" AS ended, reason, nest, fault FROM gaps WHERE NOT retracted;
