-- One row for each version of a document.
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL COLLATE NOCASE,
    version INTEGER NOT NULL,
    time INTEGER NOT NULL,
    who TEXT NOT NULL,
    digest TEXT NOT NULL,  -- SHA-256 of the file, which is not kept
    warning TEXT NOT NULL,
    UNIQUE (name, version)
);

CREATE TABLE sentences (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    document_id INTEGER NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
    text TEXT NOT NULL,
    page INTEGER,
    heading TEXT NOT NULL,
    paragraph INTEGER NOT NULL,
    probability REAL NOT NULL,
    is_policy INTEGER NOT NULL  -- the model's verdict; corrections are labels
);
CREATE INDEX sentences_by_document ON sentences (document_id);

-- Statements that a person found to concern nothing on the wire, although a rule was drafted.
CREATE TABLE unobservable (text TEXT PRIMARY KEY) WITHOUT ROWID;
