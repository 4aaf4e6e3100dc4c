CREATE TABLE windows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flow_id INTEGER NOT NULL,
    master TEXT NOT NULL,
    outstation TEXT NOT NULL,
    address INTEGER NOT NULL,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    label TEXT NOT NULL,
    confidence REAL NOT NULL,
    actions INTEGER NOT NULL,  -- a bit for each kind of request in it: see `agent.store.windows.tally`
    body BLOB NOT NULL  -- see `agent.store.windows.pack`
);
-- The only two, since each costs flash writes. A flow's windows are found through its link.
CREATE INDEX windows_by_link ON windows (outstation, master, end, address, actions);
CREATE INDEX windows_by_time ON windows (end);
