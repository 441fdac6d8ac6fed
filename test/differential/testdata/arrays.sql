CREATE TABLE post (id int, tags text[], scores int[])
INSERT INTO post VALUES (1, '{go,sql,"a b"}', '{3,1,NULL,3}'), (2, '{}', '{}'), (3, NULL, NULL), (4, ARRAY['sql'], ARRAY[7])
SELECT array_ndims(tags), array_dims(tags), array_length(tags, 2), array_upper(scores, 1), array_lower(scores, 0), cardinality(tags) FROM post
SELECT array_ndims(m), array_dims(m), array_length(m, 2), array_lower(m, 2), cardinality(m), m[2][1], array_to_string(m, '-') FROM (SELECT ARRAY[[1, 2, 3], [4, 5, 6]] m) t
SELECT unnest(ARRAY[[1, 2], [3, 4]])
SELECT tags[2:], tags[:1], tags[2:9], tags[id:id + 1], tags[cardinality(tags)], (string_to_array('a.b.c', '.'))[2:3] FROM post
SELECT array_position(scores, 3, 2), array_position(scores, NULL), array_positions(scores, 3), array_remove(scores, NULL), array_replace(tags, 'go', 'Go') FROM post WHERE id <> 1
SELECT array_position(scores, 3, 2), array_position(scores, NULL), array_positions(scores, 3) FROM post WHERE id = 1
SELECT array_fill(0, ARRAY[id]), array_fill('x'::text, '{0}') FROM post
SELECT trim_array(tags, 1) FROM post WHERE id <> 2
SELECT trim_array(tags, 1) FROM post
SELECT tags || 'x'::text, 'x'::text || tags, tags || '{y,z}', tags || tags, array_cat(tags, NULL), array_prepend('x', tags), array_append(tags, 'x'), array_prepend(0, scores) FROM post
SELECT id, tags @> '{sql}', tags <@ ARRAY['sql', 'x'], tags && '{go,x}', tags = '{}', tags <> ARRAY['sql'], scores < '{4}', tags @> '{}' FROM post
SELECT id, 'sql' = ANY (tags), 3 <> ALL (scores), 2 < ALL (scores), 'sqlite' LIKE ANY (ARRAY['go%', 'sql%']), id = ANY ('{1,2}'::int[]) FROM post
SELECT array_to_string(scores, ','), array_to_string(scores, ',', '*'), array_to_string(tags, ''), array_to_string(tags, NULL) FROM post
SELECT string_to_array('a,,b', ',', ''), string_to_array('1 2', ' ')::int[]
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a', 'b']) AS t(n, s)
SELECT id, t.* FROM post, unnest(tags, scores) WITH ORDINALITY AS t(tag, score, n)
SELECT id, unnest(tags), unnest(scores) FROM post
SELECT tag, count(*) FROM post, unnest(tags) tag GROUP BY tag ORDER BY 2 DESC, 1
SELECT unnest(tags) AS tag, count(*) FROM post GROUP BY 1
SELECT id, tag FROM post LEFT JOIN unnest(tags) tag ON true
SELECT id, ARRAY(SELECT DISTINCT s FROM unnest(scores) s ORDER BY s DESC), (SELECT max(s) FROM unnest(scores) s) FROM post
SELECT ARRAY(SELECT unnest(tags) INTERSECT SELECT unnest('{sql,x}'::text[])) FROM post
SELECT id, i, tags[i] FROM post, generate_subscripts(tags, 1) i
SELECT array_agg(DISTINCT tag ORDER BY tag), array_agg(id ORDER BY id, tag) FILTER (WHERE tag <> 'go') FROM post, unnest(tags) tag
SELECT min(tags), max(scores) FROM post
SELECT id FROM post ORDER BY array_position(ARRAY[4, 1, 2], id), id
SELECT id FROM post ORDER BY scores DESC
SELECT scores::text[], tags::text, coalesce(tags, '{}'), ARRAY[]::int[], ARRAY[id, 2.5]::float8[] FROM post
UPDATE post SET tags = array_append(array_remove(tags, 'go'), 'new') WHERE NOT tags @> '{new}' RETURNING tags
UPDATE post SET scores[1] = 0 WHERE false
SELECT ARRAY[[1, 2], [3, 4]]
SELECT upper(unnest(tags)), sum(id) FROM post GROUP BY upper(unnest(tags))
SELECT unnest(tags) t, unnest(scores) s, count(*), generate_series(1, 2) FROM post GROUP BY t, s
SELECT array_agg(DISTINCT tag), string_agg(DISTINCT tag, ',') FROM post, unnest(tags) tag
