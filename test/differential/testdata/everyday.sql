CREATE TABLE o (id int PRIMARY KEY, who text NOT NULL, total numeric(8,2) CHECK (total IS NULL OR total >= 0), at timestamptz, tags text[])
INSERT INTO o VALUES (1, 'ann', 10.5, '2024-01-31 10:00Z', '{a,b}'), (2, 'bob', NULL, '2024-03-01', '{}') RETURNING *
INSERT INTO o (id, who) VALUES (1, 'x')
INSERT INTO o (id) VALUES (3)
UPDATE o SET total = -1
BEGIN
DELETE FROM o WHERE 'a' = ANY (tags) RETURNING id
SELECT 1 / 0
SELECT 1
ROLLBACK
UPDATE o SET (who, total) = (SELECT who, total) WHERE false
SELECT json_agg(t ORDER BY id) FROM (SELECT id FROM o) t
SELECT row_to_json(o) FROM o
SELECT count(o.*) FROM o
SELECT to_char(total, 'FM999.00') FROM o
SELECT to_char(at, 'YYYY-"Q"Q') FROM o
SELECT to_number('1,234', '9,999')
SELECT date_bin('15 min', at, '2024-01-01') FROM o
SELECT make_interval(days => id) FROM o
SELECT regexp_match(who, '(a)(n)') FROM o
SELECT encode('a'::bytea, 'base64')
SELECT width_bucket(total, 0, 20, 4) FROM o
SELECT jsonb_build_object('a', id) FROM o
SELECT jsonb_set('{"a": 1}', '{a}', '2')
SELECT '{"a": 1}'::jsonb @> '{}'
SELECT '{"a": [1]}'::jsonb #>> '{a,0}'
SELECT * FROM jsonb_each('{"a": 1}')
SELECT jsonb_array_elements('[1]')
SELECT to_jsonb(tags) FROM o
SELECT hashtext('a')
SELECT sqrt(total) FROM o
CREATE TABLE checked (n int CHECK (n > 0))
INSERT INTO checked VALUES (NULL)
SELECT 1e308::float8 * 10
SELECT x * x, x::real, (x || '0')::float8 FROM (VALUES (1e-200::float8)) v(x)
