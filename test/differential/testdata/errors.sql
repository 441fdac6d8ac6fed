CREATE TABLE acct (id int PRIMARY KEY, name varchar(5) NOT NULL UNIQUE, bal numeric(6,2) NOT NULL DEFAULT 0 CHECK (bal >= 0), opened date, seq bigint GENERATED ALWAYS AS IDENTITY)
CREATE TABLE acct (id int)
CREATE TABLE twice (a int, a text)
CREATE TABLE odd (a nosuchtype)
CREATE TABLE nowhere.t (a int)
CREATE TABLE keys (a int PRIMARY KEY, b int PRIMARY KEY)
CREATE TABLE keys (a int, UNIQUE (b))
INSERT INTO acct (id, name, bal) VALUES (1, 'ann', 10.005), (2, 'bob', DEFAULT) RETURNING id, bal
INSERT INTO acct (id, name) VALUES (3, 'too long')
INSERT INTO acct (id, name) VALUES (3, 'ann')
INSERT INTO acct (id, name, bal) VALUES (3, 'cy', 10000)
INSERT INTO acct (id, name, opened) VALUES (3, 'cy', 'soon')
INSERT INTO acct (id, name, opened) VALUES (3, 'cy', 5)
INSERT INTO acct (id, name, seq) VALUES (3, 'cy', 5)
INSERT INTO acct (id, name) VALUES (3)
INSERT INTO acct (id, id) VALUES (3, 3)
INSERT INTO acct (id, nope) VALUES (3, 3)
INSERT INTO acct (id, name) VALUES (1, 'x'), (1, 'y') ON CONFLICT (id) DO UPDATE SET name = excluded.name
INSERT INTO acct (id, name) VALUES (1, 'x') ON CONFLICT (bal) DO NOTHING
UPDATE acct SET bal = bal - 5
UPDATE acct SET name = NULL WHERE id = 2
UPDATE acct SET bal = 1, bal = 2
UPDATE acct SET bal = sum(bal)
UPDATE acct SET opened = to_date('2024-0' || id, 'YYYY-MM'), name = regexp_replace(name, '(.)\1', '\1') RETURNING name, to_char(opened, 'FMMonth')
DELETE FROM acct WHERE id
DELETE FROM missing
ALTER TABLE acct ADD COLUMN name text
ALTER TABLE acct ADD COLUMN must int NOT NULL
ALTER TABLE acct DROP CONSTRAINT nope
ALTER TABLE acct ALTER COLUMN nope SET NOT NULL
CREATE VIEW names AS SELECT name FROM acct
DROP TABLE names
DROP VIEW acct
DROP TABLE missing
DROP SCHEMA missing
SAVEPOINT outside
BEGIN
SAVEPOINT a
UPDATE acct SET bal = sqrt(-bal - 1)
SELECT 1
ROLLBACK TO nope
ROLLBACK TO a
UPDATE acct SET bal = power(bal, 2)
COMMIT
BEGIN READ ONLY
DELETE FROM acct
COMMIT
SELECT id, name, bal, opened FROM acct ORDER BY id
ALTER TABLE acct ADD CONSTRAINT rich CHECK (bal > 5)
