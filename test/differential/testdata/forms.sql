CREATE TABLE author (id int PRIMARY KEY, name text, books int, latest text)
CREATE TABLE book (id int, author int, title text)
INSERT INTO author (id, name) VALUES (1, 'Ann'), (2, 'Bo'), (3, NULL)
INSERT INTO book VALUES (10, 1, 'One'), (11, 1, 'Two'), (12, 3, NULL)
SELECT a.id, count(b.*), count(b), count(*) FROM author a LEFT JOIN book b ON b.author = a.id GROUP BY a.id
SELECT count(a.*), count(b.*), count(DISTINCT a.*) FROM book b RIGHT JOIN author a ON b.author = a.id
SELECT a.id, json_agg(b ORDER BY b.id), coalesce(jsonb_agg(b ORDER BY b.id) FILTER (WHERE b.id IS NOT NULL), '[]') FROM author a LEFT JOIN book b ON b.author = a.id GROUP BY a.id
SELECT a.id, row_to_json(b), to_jsonb(b.*) FROM author a FULL JOIN book b ON b.author = a.id AND b.id > 10
SELECT a.id FROM author a LEFT JOIN book b ON b.author = a.id WHERE b IS NULL
SELECT b.id, b IS NOT NULL, b IS NULL FROM book b
SELECT row_to_json(t) FROM (SELECT name, (SELECT json_agg(b ORDER BY id) FROM (SELECT id, title FROM book WHERE author = a.id) b) AS books FROM author a) t
SELECT array_to_json(array_agg(row_to_json(b) ORDER BY id)), array_to_json(array_agg(b ORDER BY id)) FROM book b
SELECT a.id, a.name, count(b.id) FROM author a LEFT JOIN book b ON b.author = a.id GROUP BY a.id
SELECT x.id, y.id FROM book x JOIN book y ON x IS DISTINCT FROM y
SELECT (b).title, (b).* FROM book b
SELECT g, to_json(g) FROM generate_series(1, 2) AS g(n)
SELECT b FROM book b
UPDATE author a SET (books, latest) = (SELECT count(*), max(title) FROM book WHERE author = a.id) RETURNING *
UPDATE author a SET name = upper(name), (books, latest) = (SELECT id, title FROM book WHERE author = a.id ORDER BY id DESC LIMIT 1) RETURNING *
UPDATE author a SET (books, latest) = (SELECT id, title FROM book WHERE author = a.id)
UPDATE author SET (books, latest) = (SELECT 1)
UPDATE author SET (books, latest) = ROW(0, DEFAULT) RETURNING *
INSERT INTO author (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET (books, latest) = (SELECT 5, 'x') RETURNING *
SELECT id, title INTO shelf FROM book WHERE author = 1
SELECT * FROM shelf
SELECT 1 AS n INTO shelf
WITH n AS (SELECT count(*) AS books FROM book) SELECT * INTO TEMP TABLE tally FROM n UNION ALL SELECT 0
SELECT * FROM tally
SELECT * FROM (SELECT 1 INTO nowhere) t
SELECT (SELECT name FROM author WHERE id = b.author), count(*) FROM book b GROUP BY (SELECT name FROM author WHERE id = b.author)
SELECT CASE WHEN EXISTS (SELECT FROM book WHERE author = a.id) THEN 'yes' END AS writes, count(*) FROM author a GROUP BY CASE WHEN EXISTS (SELECT FROM book WHERE author = a.id) THEN 'yes' END
SELECT DISTINCT (SELECT count(*) FROM book WHERE author = a.id) FROM author a ORDER BY (SELECT count(*) FROM book WHERE author = a.id)
SELECT (SELECT max(id) FROM book), (SELECT max(id) FROM book) + 1 FROM author WHERE id < (SELECT max(id) FROM book)
SELECT make_interval(days => id, hours => 2), make_interval(1, mins := 3), make_date(day => id, month => 2, year => 2024) FROM author
SELECT make_interval(fortnights => 1)
SELECT make_interval(days => 1, 2)
SELECT make_date(year => 2024, day => 1)
SELECT a.*, json_agg(b.title ORDER BY b.id), to_jsonb(a) FROM author a JOIN book b ON b.author = a.id GROUP BY a.id HAVING a.name IS NOT NULL ORDER BY a.latest
SELECT a.name, b.title FROM author a JOIN book b ON b.author = a.id GROUP BY a.id
SELECT id, name FROM author GROUP BY ROLLUP (id)
SELECT id, name FROM (SELECT * FROM author) a GROUP BY id
SELECT row_to_json(t) FROM (SELECT a.id, b.id FROM author a JOIN book b ON b.author = a.id) t
SELECT row_to_json(t), json_agg(t) OVER () FROM (SELECT 1, 2 AS "B c") t
SELECT a.id, (SELECT count(*) FROM book WHERE title <> a.name) FROM author a GROUP BY a.id
SELECT n, b FROM author a, LATERAL (SELECT a.id AS n) s, LATERAL (SELECT jsonb_agg(to_jsonb(b) - 'author' ORDER BY id) AS b FROM book b WHERE author = n) j
