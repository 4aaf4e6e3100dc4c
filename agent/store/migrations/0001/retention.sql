-- One row for each day on which the gateway ran: how far the protected records had got.
CREATE TABLE days_run (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    incidents INTEGER NOT NULL,
    audit INTEGER NOT NULL,
    controls INTEGER NOT NULL
);
