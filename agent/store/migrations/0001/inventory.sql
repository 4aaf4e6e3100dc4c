CREATE TABLE devices (
    ip TEXT NOT NULL,
    address INTEGER NOT NULL,  -- -1 names the whole host
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    "group" TEXT NOT NULL,
    PRIMARY KEY (ip, address)
) WITHOUT ROWID;
