-- Format 2. Records and jobs have fields and lanes that format 1 would drop or never see.

-- A node of format 1 notices the new format only at its next heartbeat. Without these names, it can
-- neither commit nor take a job until then.
DROP FUNCTION commit_batch, put_record;
ALTER FUNCTION claimed_until RENAME TO leased_until;

CREATE TABLE last_purged_event (number bigint NOT NULL);
INSERT INTO last_purged_event VALUES (0);

-- A whole commit is this one statement, so a node that stops answering holds no lock.
-- Locks are taken in one order: records, aliases, the agent, jobs, and last the event counter.
-- Returns null, or why nothing was written: 'conflict', 'too_many_open' or a taken alias's name.
-- The loops count, because a loop over a query's rows costs a query even when there are none.
CREATE FUNCTION write_batch(batch jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
    id text COLLATE "C";
    replaced bigint;
    settled bigint;
    last bigint;
BEGIN
    FOR nth IN 0 .. jsonb_array_length(batch->'removed') - 1 LOOP
        item := batch #> ARRAY['removed', nth::text];
        id := item->>0;
        DELETE FROM records WHERE name = id AND version = (item->>1)::bigint;
        IF NOT FOUND THEN
            RAISE 'conflict';
        END IF;
        DELETE FROM records WHERE owner = id;
        DELETE FROM places WHERE ask = id;
        DELETE FROM aliases WHERE ask = id;
        DELETE FROM history WHERE ask = id;
        DELETE FROM jobs WHERE ask = id;
    END LOOP;

    FOR nth IN 0 .. jsonb_array_length(batch->'records') - 1 LOOP
        item := batch #> ARRAY['records', nth::text];
        id := item->>'name';
        replaced := (item->>'version')::bigint - 1;
        IF replaced = 0 THEN
            INSERT INTO records (name, version, body, keep_until, owner, status, agent, binding, context)
            VALUES (id, 1, item->>'body', (item->>'keep_until')::bigint, item->>'owner',
                    item->>'status', item->>'agent', item->>'binding', item->>'context')
            ON CONFLICT DO NOTHING;
        ELSE
            UPDATE records
            SET version = replaced + 1, body = item->>'body', keep_until = (item->>'keep_until')::bigint,
                status = item->>'status', agent = item->>'agent', binding = item->>'binding',
                context = item->>'context'
            WHERE name = id AND version = replaced;
        END IF;
        IF NOT FOUND THEN
            RAISE 'conflict';
        END IF;
        CONTINUE WHEN NOT item ? 'places';
        settled := item->>'settled_at';
        item := item->'places';
        IF replaced > 0 THEN
            DELETE FROM places
            WHERE ask = id AND (NOT item ? place OR settled_at IS DISTINCT FROM settled);
        END IF;
        FOR card IN 0 .. jsonb_array_length(item) - 1 LOOP
            INSERT INTO places VALUES (id, item->>card, settled) ON CONFLICT DO NOTHING;
        END LOOP;
    END LOOP;

    FOR nth IN 0 .. jsonb_array_length(batch->'aliases') - 1 LOOP
        item := batch #> ARRAY['aliases', nth::text];
        INSERT INTO aliases VALUES (item->>'name', item->>'ask')
        ON CONFLICT (name) DO UPDATE SET ask = excluded.ask
        WHERE aliases.ask = excluded.ask OR NOT (item->'is_unique')::boolean;
        IF NOT FOUND THEN
            RAISE '%', item->>'name';
        END IF;
    END LOOP;

    id := batch->'most_open'->>0;
    IF id IS NOT NULL THEN
        PERFORM pg_advisory_xact_lock(hashtext('askbridge agent'), hashtext(id));
        IF (SELECT count(*) FROM records WHERE agent = id AND status = 'pending')
            > (batch->'most_open'->1)::numeric THEN
            RAISE 'too_many_open';
        END IF;
    END IF;

    FOR nth IN 0 .. jsonb_array_length(batch->'history') - 1 LOOP
        item := batch #> ARRAY['history', nth::text];
        INSERT INTO history (ask, body) VALUES (item->>0, item->>1);
    END LOOP;

    FOR nth IN 0 .. jsonb_array_length(batch->'jobs') - 1 LOOP
        item := batch #> ARRAY['jobs', nth::text];
        IF item ? 'body' THEN
            INSERT INTO jobs (name, lane, due, ask, body)
            VALUES (item->>'name', item->>'lane', (item->>'due')::bigint, item->>'ask', item->>'body')
            ON CONFLICT (name) DO UPDATE
            -- The number is drawn again, since the job may have been taken while this waited for the row.
            SET lane = excluded.lane, due = excluded.due, body = excluded.body, attempts = 0,
                number = nextval('job_numbers');
        ELSE
            DELETE FROM jobs WHERE name = item->>'name';
        END IF;
    END LOOP;

    -- A node wakes itself, so one that is alone notifies nobody.
    PERFORM pg_notify('askbridge', wakeup) FROM jsonb_array_elements_text(batch->'wakeups') AS wakeup
    WHERE EXISTS (SELECT FROM nodes WHERE nodes.id <> batch->>'node');

    FOR nth IN 0 .. jsonb_array_length(batch->'events') - 1 LOOP
        item := batch #> ARRAY['events', nth::text];
        UPDATE last_event SET number = number + 1 RETURNING number INTO last;
        INSERT INTO events VALUES (last, (item->>0)::bigint, item->>1);
    END LOOP;
    RETURN NULL;
EXCEPTION
    WHEN raise_exception THEN RETURN SQLERRM;
    WHEN deadlock_detected THEN RETURN 'conflict';
END $$;
