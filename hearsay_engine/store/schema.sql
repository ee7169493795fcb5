-- Schema 2. Once it is released it is never edited: a change is a new step in migrations.py.
-- Paths are bytes, since names need not be UTF-8. Times are seconds since 1970.

CREATE TABLE store (                    -- One row.
    salt BLOB NOT NULL,
    made REAL NOT NULL,
    commits INTEGER NOT NULL DEFAULT 0, -- Falls only when a backup is put back.
    compaction_due INTEGER NOT NULL DEFAULT 0,
    keeps_voiceprints INTEGER NOT NULL DEFAULT 0,
    voices_changed REAL NOT NULL DEFAULT 0 -- When a named voice was last added or removed.
);
INSERT INTO store (salt, made) VALUES (randomblob(16), strftime('%s'));

CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256 TEXT UNIQUE,                 -- NULL until the bytes could be read,
    stamp TEXT,                         -- and until then, the file's size and modification time.
    first_id INTEGER,                   -- The sighting of which the others are duplicates.
    run_id INTEGER,                     -- The run that gives its verdict.
    former TEXT NOT NULL DEFAULT '',    -- Its ids from before it was whole, which the log may hold.
    kept TEXT,                          -- The name of our copy of it, in audio/.
    lent INTEGER NOT NULL DEFAULT 0     -- That copy is only there to be scored.
);
CREATE INDEX recordings_lent ON recordings (lent) WHERE lent;
CREATE INDEX recordings_stamp ON recordings (stamp) WHERE stamp IS NOT NULL;

CREATE TABLE sightings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    path BLOB NOT NULL,
    holder BLOB,                        -- The archive or mail, for a member of one.
    name TEXT NOT NULL,                 -- Printable, from the inbox down.
    folded TEXT NOT NULL,               -- The name, for searching and sorting.
    reading TEXT NOT NULL DEFAULT '',   -- The extension, where that decides how the bytes are read.
    signature TEXT,                     -- Size and times of the file when last seen.
    mtime_ns INTEGER,
    inode INTEGER,
    watched INTEGER NOT NULL,           -- Found in an inbox, so that its going is noticed.
    arrived REAL NOT NULL,
    gone REAL,                          -- NULL while it is present.
    replaced INTEGER,                   -- The sighting that it overwrote.
    acted TEXT,                         -- The verdict for which its actions were queued.
    -- Copied from the recording, so that a list is read from one index.
    run_id INTEGER, verdict TEXT, score REAL, duration_s REAL,
    review_id INTEGER, mark TEXT NOT NULL DEFAULT '', notes INTEGER NOT NULL DEFAULT 0,
    terms TEXT NOT NULL DEFAULT '',     -- The metadata's values, for searching.
    metadata TEXT NOT NULL DEFAULT '{}' -- Fields by their source.
);
CREATE INDEX sightings_path ON sightings (path);
CREATE INDEX sightings_holder ON sightings (holder) WHERE holder IS NOT NULL;
CREATE INDEX sightings_inode ON sightings (inode);
CREATE INDEX sightings_recording ON sightings (recording_id, mtime_ns);
CREATE INDEX sightings_by_arrived ON sightings (arrived, id, verdict, mark, folded, terms);
CREATE INDEX sightings_by_score ON sightings (score, id, verdict, mark);
CREATE INDEX sightings_by_length ON sightings (duration_s, id, verdict, mark);
CREATE INDEX sightings_by_name ON sightings (folded, id, verdict, mark);

CREATE TABLE tallies (
    verdict TEXT NOT NULL, mark TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (verdict, mark)
) WITHOUT ROWID;
CREATE TRIGGER tally_insert AFTER INSERT ON sightings BEGIN
    INSERT INTO tallies VALUES (ifnull(new.verdict, ''), new.mark, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER tally_update AFTER UPDATE OF verdict, mark ON sightings BEGIN
    UPDATE tallies SET count = count - 1 WHERE verdict = ifnull(old.verdict, '') AND mark = old.mark;
    INSERT INTO tallies VALUES (ifnull(new.verdict, ''), new.mark, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER tally_delete AFTER DELETE ON sightings BEGIN
    UPDATE tallies SET count = count - 1 WHERE verdict = ifnull(old.verdict, '') AND mark = old.mark;
END;

-- Calls that are being written. Their sightings have the provisional verdict, and no run.
CREATE TABLE live (
    sighting_id INTEGER PRIMARY KEY REFERENCES sightings,
    size INTEGER NOT NULL, tail BLOB NOT NULL, -- What the file is known by, wherever it moves.
    alarmed INTEGER NOT NULL DEFAULT 0,
    report TEXT NOT NULL
);
CREATE TRIGGER live_scored AFTER UPDATE OF run_id ON sightings WHEN new.run_id NOT NULL BEGIN
    DELETE FROM live WHERE sighting_id = new.id;
END;
CREATE TRIGGER live_erased AFTER DELETE ON sightings BEGIN
    DELETE FROM live WHERE sighting_id = old.id;
END;

-- Sightings whose file in reports/ is out of date, and the path after which that file is named.
CREATE TABLE unwritten (sighting_id INTEGER PRIMARY KEY, path BLOB NOT NULL);
CREATE TRIGGER report_changed AFTER UPDATE ON sightings
WHEN new.run_id NOT NULL AND (old.path, old.run_id, old.review_id, old.gone, old.metadata)
                      IS NOT (new.path, new.run_id, new.review_id, new.gone, new.metadata) BEGIN
    INSERT INTO unwritten VALUES (old.id, old.path) ON CONFLICT DO NOTHING;
END;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sighting_id INTEGER NOT NULL REFERENCES sightings,
    rerun INTEGER NOT NULL,
    detectors TEXT,                     -- Comma-separated; NULL for a full run.
    priority INTEGER NOT NULL,
    refusal TEXT NOT NULL DEFAULT '',   -- Why it can only fail, where that is already known.
    long INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',     -- Why it is waiting.
    stuck INTEGER NOT NULL DEFAULT 0,   -- That cause will not pass by itself.
    parked INTEGER NOT NULL DEFAULT 0   -- Its file has gone, and may yet turn up elsewhere.
);
CREATE INDEX jobs_order ON jobs (parked, priority DESC, id, not_before, long);
CREATE INDEX jobs_sighting ON jobs (sighting_id);

-- Reports: see packing.py.
CREATE TABLE layouts (id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, layout TEXT NOT NULL);
CREATE TABLE report_parts (id INTEGER PRIMARY KEY, part BLOB NOT NULL);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    job_id INTEGER UNIQUE,              -- NULL for a flag during a call.
    path BLOB NOT NULL,                 -- At the time.
    full INTEGER NOT NULL,              -- It became the verdict.
    reading TEXT,                       -- NULL where the bytes were not read.
    detectors TEXT NOT NULL,
    model TEXT NOT NULL,
    rules TEXT NOT NULL,
    finished REAL NOT NULL,
    verdict TEXT NOT NULL, score REAL, duration_s REAL,
    layout_id INTEGER NOT NULL REFERENCES layouts
);
CREATE INDEX runs_recording ON runs (recording_id);

-- Of each recording's current run: its speakers' voiceprints, and the watched voices that they resemble.
CREATE TABLE voiceprints (
    recording_id INTEGER NOT NULL REFERENCES recordings, speaker INTEGER NOT NULL,
    flagged INTEGER NOT NULL, voiceprint BLOB NOT NULL, PRIMARY KEY (recording_id, speaker)
) WITHOUT ROWID;
CREATE TABLE resemblances (
    recording_id INTEGER NOT NULL REFERENCES recordings, name TEXT NOT NULL, PRIMARY KEY (recording_id, name)
) WITHOUT ROWID;

CREATE TABLE reviews (                  -- Never edited.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    sha256 TEXT,
    kind TEXT NOT NULL,                 -- Names the one of the next three that is set.
    mark TEXT, note TEXT, undoes INTEGER REFERENCES reviews,
    author TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX reviews_recording ON reviews (recording_id);

CREATE TABLE transcripts (
    recording_id INTEGER PRIMARY KEY REFERENCES recordings,
    wanted INTEGER NOT NULL,            -- 0, or how urgently one is to be made.
    cause TEXT NOT NULL DEFAULT '',     -- Why it waits, or was not made.
    folded TEXT NOT NULL DEFAULT '',    -- The text, for searching.
    model TEXT NOT NULL DEFAULT '',     -- Empty until one has been made.
    words TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX transcripts_wanted ON transcripts (wanted DESC, recording_id) WHERE wanted > 0;
CREATE TRIGGER transcript_goes AFTER DELETE ON recordings BEGIN
    DELETE FROM transcripts WHERE recording_id = old.id;
END;

-- Sightings whose verdict the daemon has yet to hold against its rules.
CREATE TABLE news (sighting_id INTEGER PRIMARY KEY);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sighting_id INTEGER NOT NULL REFERENCES sightings,
    run_id INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,                 -- What it does is read from the rules, never from here.
    status TEXT NOT NULL DEFAULT 'pending',
    attempts INTEGER NOT NULL DEFAULT 0,
    not_before REAL NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    path BLOB, ended REAL               -- Set when it stops being pending.
);
CREATE INDEX actions_due ON actions (status, name, not_before);
CREATE INDEX actions_sighting ON actions (sighting_id);

-- The latest changes, for the API's followers. They hold nothing of a recording but a row's number.
CREATE TABLE events (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, sighting_id INTEGER NOT NULL,
    at REAL NOT NULL DEFAULT ((julianday() - 2440587.5) * 86400)
);
CREATE TRIGGER event_expires AFTER INSERT ON events BEGIN
    DELETE FROM events WHERE id = new.id - 100000;
END;
CREATE TRIGGER event_flag AFTER UPDATE OF alarmed ON live BEGIN
    INSERT INTO events (kind, sighting_id) VALUES ('flag', new.sighting_id);
END;
CREATE TRIGGER event_verdict AFTER UPDATE OF run_id ON sightings WHEN new.run_id IS NOT old.run_id BEGIN
    INSERT INTO events (kind, sighting_id) VALUES ('verdict', new.id);
END;
CREATE TRIGGER event_review AFTER UPDATE OF review_id ON sightings WHEN new.review_id IS NOT old.review_id BEGIN
    INSERT INTO events (kind, sighting_id) VALUES ('review', new.id);
END;
CREATE TRIGGER event_forgotten AFTER DELETE ON sightings BEGIN
    INSERT INTO events (kind, sighting_id) VALUES ('forgotten', old.id);
END;

-- Keyed hashes that stand for files which get no row: forgotten ones, and what is no recording.
CREATE TABLE passed (key BLOB PRIMARY KEY, why TEXT NOT NULL) WITHOUT ROWID;

-- Inboxes, and file systems mounted inside them, as they were when last seen well.
CREATE TABLE roots (path BLOB PRIMARY KEY, inode INTEGER NOT NULL, mount BLOB NOT NULL) WITHOUT ROWID;

CREATE TABLE erasures (
    id INTEGER PRIMARY KEY, author TEXT NOT NULL, reason TEXT NOT NULL,
    entries TEXT NOT NULL               -- The audit entries whose details went.
);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    subject INTEGER,                    -- Its row in the table of that kind; NULL once erased.
    salt BLOB,
    digest BLOB NOT NULL,
    hash BLOB NOT NULL
);
CREATE INDEX audit_subject ON audit (kind, subject);
