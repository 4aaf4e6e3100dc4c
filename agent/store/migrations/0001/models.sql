CREATE TABLE models (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of arrival
    id TEXT NOT NULL UNIQUE,
    task TEXT NOT NULL,
    state TEXT NOT NULL,
    entry BLOB NOT NULL
);

-- Apart from its entry, which is rewritten as the shadow run goes on.
CREATE TABLE model_bundles (id TEXT PRIMARY KEY, content BLOB NOT NULL);

-- The highest version ever accepted from each key. It outlives the bundles, so that none can be offered again.
CREATE TABLE model_versions (
    signer TEXT NOT NULL,
    task TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (signer, task)
);
