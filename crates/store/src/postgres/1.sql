-- Format 1. Bodies are JSON in `text`, since `jsonb` cannot hold every string.
-- Times are milliseconds since 1970. Names from outside are digests.

CREATE TABLE records (
    name text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL,
    body text NOT NULL,
    keep_until bigint,
    -- The ask whose removal also removes this record.
    owner text COLLATE "C",
    -- These four are set for asks alone, whose name is their id.
    status text COLLATE "C",
    agent text COLLATE "C",
    binding text COLLATE "C",
    context text COLLATE "C"
);
CREATE INDEX ON records (keep_until) WHERE keep_until IS NOT NULL;
CREATE INDEX ON records (owner) WHERE owner IS NOT NULL;
CREATE INDEX ON records (name) WHERE status IS NOT NULL;
CREATE INDEX ON records (status, name) WHERE status IS NOT NULL;
CREATE INDEX ON records (agent, name) WHERE agent IS NOT NULL;
CREATE INDEX ON records (agent, name) WHERE status = 'pending';
CREATE INDEX ON records (binding, name) WHERE binding IS NOT NULL;
CREATE INDEX ON records (context, name) WHERE context IS NOT NULL;

CREATE TABLE places (
    ask text COLLATE "C",
    place text COLLATE "C",
    settled_at bigint,
    PRIMARY KEY (ask, place)
);
CREATE INDEX ON places (place, ask) WHERE settled_at IS NULL;
CREATE INDEX ON places (place, settled_at, ask) WHERE settled_at IS NOT NULL;

CREATE TABLE aliases (name text COLLATE "C" PRIMARY KEY, ask text COLLATE "C" NOT NULL);
CREATE INDEX ON aliases (ask);

CREATE TABLE history (
    ask text COLLATE "C",
    number bigint GENERATED ALWAYS AS IDENTITY,
    body text NOT NULL,
    PRIMARY KEY (ask, number)
);

CREATE TABLE events (number bigint PRIMARY KEY, at bigint NOT NULL, body text NOT NULL);
-- A sequence would let a later number commit first, and a reader skip the earlier one.
CREATE TABLE last_event (number bigint NOT NULL);
INSERT INTO last_event VALUES (0);

CREATE SEQUENCE job_numbers;
CREATE TABLE jobs (
    name text COLLATE "C" PRIMARY KEY,
    -- The name of the job's queue. A lane has one queue for each priority.
    lane text COLLATE "C" NOT NULL,
    due bigint NOT NULL,
    -- The sequence number of the job's latest put.
    number bigint NOT NULL DEFAULT nextval('job_numbers'),
    attempts integer NOT NULL DEFAULT 0,
    ask text COLLATE "C",
    body text NOT NULL,
    -- The ticket is set from when the job is taken until it is released. A put with a higher number
    -- came after the job was taken.
    ticket bigint,
    node text COLLATE "C",
    epoch bigint,
    held_until bigint
);
CREATE INDEX ON jobs (lane, due, number);
CREATE INDEX ON jobs (lane) WHERE ticket IS NOT NULL;
CREATE INDEX ON jobs (ask);

-- A node raises its epoch to give up every job that it has taken.
CREATE TABLE nodes (id text COLLATE "C" PRIMARY KEY, epoch bigint NOT NULL, until bigint NOT NULL);

CREATE TABLE leases (
    name text COLLATE "C" PRIMARY KEY,
    node text COLLATE "C" NOT NULL,
    until bigint NOT NULL,
    note text NOT NULL
);

CREATE FUNCTION millis() RETURNS bigint LANGUAGE sql VOLATILE AS $$
    SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint
$$;

-- Returns when a job's lease ends, which is with its term or with its node. Returns null if no
-- lease is in force.
CREATE FUNCTION claimed_until(claimant text, claimed_in bigint, term_ends bigint) RETURNS bigint
LANGUAGE plpgsql VOLATILE STRICT AS $$
BEGIN
    RETURN (SELECT least(term_ends, until) FROM nodes
            WHERE id = claimant AND epoch <= claimed_in AND until > millis());
END $$;

-- Writes a record. Returns false if the stored record does not have the version that `item`
-- replaces.
CREATE FUNCTION put_record(item jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    new records := jsonb_populate_record(NULL::records, item);
    settled bigint := item->>'settled_at';
    shown text[] := ARRAY(SELECT jsonb_array_elements_text(item->'places'));
BEGIN
    IF new.version = 1 THEN
        INSERT INTO records SELECT new.* ON CONFLICT DO NOTHING;
    ELSE
        UPDATE records
        SET version = new.version, body = new.body, keep_until = new.keep_until,
            status = new.status, agent = new.agent, binding = new.binding, context = new.context
        WHERE name = new.name AND version = new.version - 1;
    END IF;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF new.status IS NOT NULL THEN
        DELETE FROM places
        WHERE ask = new.name AND (place <> ALL (shown) OR settled_at IS DISTINCT FROM settled);
        INSERT INTO places SELECT new.name, unnest(shown), settled ON CONFLICT DO NOTHING;
    END IF;
    RETURN true;
END $$;

-- A whole commit is this one statement, so a node that stops answering holds no lock.
-- Locks are taken in one order: records, aliases, the agent, jobs, and last the event counter.
-- Returns null, or why nothing was written: 'conflict', 'too_many_open' or a taken alias's name.
CREATE FUNCTION commit_batch(batch jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    item jsonb;
    id text COLLATE "C";
    last bigint;
BEGIN
    FOR item IN SELECT jsonb_array_elements(batch->'removed') LOOP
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

    FOR item IN SELECT jsonb_array_elements(batch->'records') LOOP
        IF NOT put_record(item) THEN
            RAISE 'conflict';
        END IF;
    END LOOP;

    FOR item IN SELECT jsonb_array_elements(batch->'aliases') LOOP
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

    FOR item IN SELECT jsonb_array_elements(batch->'history') LOOP
        INSERT INTO history (ask, body) VALUES (item->>0, item->>1);
    END LOOP;

    FOR item IN SELECT jsonb_array_elements(batch->'jobs') LOOP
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

    PERFORM pg_notify('askbridge', hint) FROM jsonb_array_elements_text(batch->'hints') AS hint;

    IF batch->'events' <> '[]' THEN
        UPDATE last_event SET number = number + jsonb_array_length(batch->'events')
        RETURNING number - jsonb_array_length(batch->'events') INTO last;
        INSERT INTO events
        SELECT last + place, (event->>0)::bigint, event->>1
        FROM jsonb_array_elements(batch->'events') WITH ORDINALITY AS listed (event, place);
    END IF;
    RETURN NULL;
EXCEPTION
    WHEN raise_exception THEN RETURN SQLERRM;
    WHEN deadlock_detected THEN RETURN 'conflict';
END $$;
