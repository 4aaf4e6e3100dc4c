CREATE TABLE questions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task TEXT NOT NULL CHECK (task IN ('flow', 'policy')),
    state TEXT NOT NULL CHECK (state IN ('waiting', 'open', 'answered', 'withdrawn')),
    found INTEGER NOT NULL,
    asked INTEGER,  -- when it opened, which is what the daily budget counts
    doubt REAL NOT NULL,  -- 0 while it is not yet worth asking
    copies INTEGER NOT NULL,
    subject BLOB NOT NULL
);
CREATE INDEX questions_by_state ON questions (state);
CREATE INDEX questions_by_time ON questions (asked);

-- A label holds its own copy of what was labelled, so that it outlives its question, incident and windows.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task TEXT NOT NULL CHECK (task IN ('flow', 'policy')),
    label TEXT NOT NULL,
    who TEXT NOT NULL,
    time INTEGER NOT NULL,
    question_id INTEGER,
    incident_id INTEGER,
    about TEXT NOT NULL,
    held TEXT NOT NULL DEFAULT '',  -- why the gateway learns it only in part, or not at all
    undone_by TEXT,
    undone_at INTEGER,
    usual TEXT NOT NULL,
    examples BLOB NOT NULL
);
CREATE INDEX labels_by_incident ON labels (incident_id) WHERE incident_id IS NOT NULL;
CREATE INDEX labels_without_examples ON labels (time) WHERE length(examples) = 1;  -- an empty list
CREATE INDEX labels_by_question ON labels (question_id);
