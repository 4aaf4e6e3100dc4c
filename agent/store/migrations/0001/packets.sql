CREATE TABLE incident_packets (
    id INTEGER PRIMARY KEY REFERENCES incidents (number) ON DELETE CASCADE,
    pcap BLOB NOT NULL  -- zlib
);

-- Tied to the question and not to its window, which retention may drop first.
CREATE TABLE question_packets (
    id INTEGER PRIMARY KEY REFERENCES questions (id) ON DELETE CASCADE,
    pcap BLOB NOT NULL  -- zlib
);
