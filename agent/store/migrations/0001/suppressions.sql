CREATE TABLE suppressions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    end INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE INDEX suppressions_by_end ON suppressions (end);
