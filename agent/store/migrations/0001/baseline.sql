CREATE TABLE baseline (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    body BLOB NOT NULL,  -- a Link, Host, Conversation or Learning event as JSON
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;
