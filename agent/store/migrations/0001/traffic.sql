CREATE TABLE traffic (
    start INTEGER PRIMARY KEY,
    packets REAL NOT NULL,
    windows INTEGER NOT NULL,
    attack_windows INTEGER NOT NULL
);
