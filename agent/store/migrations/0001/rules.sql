CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL CHECK (state IN ('proposed', 'approved', 'withdrawn')),
    proposed_by TEXT NOT NULL,
    approved_by TEXT NOT NULL DEFAULT '',
    approved_at INTEGER,
    body BLOB NOT NULL  -- a Rule as JSON
);

-- For the coverage report, which would otherwise read every incident.
CREATE INDEX violations_by_time ON incidents (last) WHERE kind = 'policy_violation';
