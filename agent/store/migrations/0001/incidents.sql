CREATE TABLE incidents (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    severity INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'acknowledged', 'suppressed')),
    acknowledged_by TEXT NOT NULL DEFAULT '',
    acknowledged_at INTEGER,
    finding TEXT CHECK (finding IN ('false', 'confirmed')),
    hosts TEXT NOT NULL,  -- the actor and the outstations, each between spaces
    summary TEXT NOT NULL,
    body BLOB NOT NULL
);
-- It holds all that a filter asks for, so a search reads no body.
CREATE INDEX incidents_by_time ON incidents (last, first, severity, state, kind, hosts, summary);
CREATE INDEX incidents_by_start ON incidents (severity, first) WHERE state != 'suppressed';
CREATE INDEX incidents_by_state ON incidents (state, severity, last);

CREATE TABLE incident_notes (
    id INTEGER PRIMARY KEY,
    incident_id INTEGER NOT NULL REFERENCES incidents (id) ON DELETE CASCADE,
    time INTEGER NOT NULL,
    who TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX incident_notes_by_incident ON incident_notes (incident_id);
