-- A listening test as format 1 stores it, with stand-ins for its audio and its one rating.
CREATE TABLE test (pgpt_format INT, key TEXT, per_listener INT);
CREATE TABLE systems (name TEXT PRIMARY KEY, missing INT DEFAULT 0);
CREATE TABLE sentences (id TEXT PRIMARY KEY, prompt BLOB);
CREATE TABLE clips (sentence TEXT, system TEXT, audio BLOB, PRIMARY KEY (sentence, system));
CREATE TABLE listeners (number INTEGER PRIMARY KEY, token TEXT UNIQUE, name TEXT);
CREATE TABLE trials (
    listener INT, number INT, scale TEXT, system TEXT, sentence TEXT, score INT, time TEXT,
    PRIMARY KEY (listener, number)
);
INSERT INTO test VALUES (1, 'key', 10);
INSERT INTO systems VALUES ('ours', 0);
INSERT INTO sentences VALUES ('a', CAST('prompt' AS BLOB));
INSERT INTO clips VALUES ('a', 'ours', CAST('clip' AS BLOB));
INSERT INTO listeners VALUES (1, 'token', '');
INSERT INTO trials VALUES (1, 1, 'mos', 'ours', 'a', 4, '2027-01-01 00:00:00');
INSERT INTO trials VALUES (1, 2, 'smos', 'ours', 'a', NULL, NULL);
