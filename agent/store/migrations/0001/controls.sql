CREATE TABLE controls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    flow_id INTEGER NOT NULL,
    master TEXT NOT NULL,
    outstation TEXT NOT NULL,
    address INTEGER NOT NULL,
    function INTEGER NOT NULL,
    "group" INTEGER NOT NULL,
    point INTEGER NOT NULL,
    operation TEXT NOT NULL,
    value REAL NOT NULL,
    status INTEGER
);
CREATE INDEX controls_by_time ON controls (time, point);
CREATE INDEX controls_by_master ON controls (master, time, point);
CREATE INDEX controls_by_outstation ON controls (outstation, time, point);
