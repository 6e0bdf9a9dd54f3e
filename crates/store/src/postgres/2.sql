-- Format 2. Records and jobs have fields and lanes that format 1 would drop or never see.

-- A node of format 1 notices the new format only at its next heartbeat. Without these names, it can
-- neither commit nor take a job until then.
ALTER FUNCTION commit_batch RENAME TO write_batch;
ALTER FUNCTION claimed_until RENAME TO leased_until;

CREATE TABLE last_purged_event (number bigint NOT NULL);
INSERT INTO last_purged_event VALUES (0);
