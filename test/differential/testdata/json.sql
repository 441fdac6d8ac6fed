CREATE TABLE ev (id int PRIMARY KEY, kind text, data jsonb, raw json)
INSERT INTO ev VALUES (1, 'order', '{"user": {"name": "Ann", "age": 31, "tags": ["vip", "eu"]}, "total": 10.50, "paid": true, "items": [{"sku": "a", "qty": 2}, {"sku": "b", "qty": 1}]}', '{"b" : 1.10, "a":[1,  2], "b": {"x" :null}}'), (2, 'order', '{"user":{"name":"Bo \"B\" é","age":9,"tags":[]},"total":1e2,"paid":false,"items":[],"note":null}', ' [1, "two", {"3": 3.0}] '), (3, 'ping', '[1, "a", null, [2, 3], {"k": "v"}]', '"text"'), (4, 'ping', '"solo"', 'null'), (5, NULL, NULL, NULL)
SELECT * FROM ev ORDER BY id
SELECT id, data -> 'user', data -> 'user' -> 'name', data -> 'user' ->> 'name', data ->> 'total', data -> 'note', data ->> 'note' FROM ev
SELECT id, raw -> 'a', raw -> 'b', raw ->> 'b', raw -> 2, raw -> -1 ->> '3', raw ->> 1, raw -> 9 FROM ev
SELECT id, data #> '{items,0}', data #>> '{items,-1,sku}', data #> '{}', data #>> '{}', data #> ARRAY['user', 'tags', '1'], data #> '{3,x}' FROM ev
SELECT data #> ARRAY['user', NULL], data -> NULL::text, data -> kind, data -> (id - 3) FROM ev WHERE id < 4
SELECT data['user']['name'], data['items'][0]['qty'], data[1] FROM ev WHERE id < 4
SELECT id FROM ev WHERE data @> '{"paid": true}'
SELECT id FROM ev WHERE data @> '{"items": [{"sku": "b"}], "user": {"tags": ["eu"]}}'
SELECT id, data @> '"a"', data @> '[[3]]', data @> '[3]', data @> '{}', data @> '[]', data @> '{"total": 10.5}', '{"paid": false}' <@ data FROM ev
SELECT id FROM ev WHERE data -> 'user' -> 'tags' @> '"vip"' OR data @> jsonb_build_object('total', 100)
SELECT id, data ? 'note', data ? 'a', data ? 'solo', data ? 'k', data ?| ARRAY['x', 'paid'], data ?& ARRAY['note', 'paid'], data ?| '{}', data ?& '{}' FROM ev
SELECT data || '{"paid": null, "z": [1]}', data || '[0]', '1'::jsonb || data, data || data FROM ev
SELECT data - 'user', data - 'a', data - ARRAY['user', 'items'], data - '{total,paid}'::text[], data - NULL::text FROM ev WHERE id <> 4
SELECT data - 0, data - -1, data - 17 FROM ev WHERE id = 3
SELECT data - 0 FROM ev WHERE id = 1
SELECT data - 'x' FROM ev WHERE id = 4
SELECT data #- '{user,tags,0}', data #- '{items,-1}', data #- '{no,where}', data #- '{}' FROM ev WHERE id < 3
SELECT data #- '{x}' FROM ev WHERE id = 3
SELECT jsonb_set(data, '{user,age}', '32'), jsonb_set(data, '{new}', '{"b":1,"a":2}'), jsonb_set(data, '{new}', '1', false), jsonb_set(data, '{a,b}', '1') FROM ev WHERE id < 3
SELECT jsonb_set(data, '{0}', '"x"'), jsonb_set(data, '{99}', '"x"'), jsonb_set(data, '{-99}', '"x"'), jsonb_set(data, '{3,-1}', to_jsonb(kind)), jsonb_set(data, '{0}', NULL) FROM ev WHERE id = 3
SELECT jsonb_set(data, '{a}', '1') FROM ev WHERE id = 4
SELECT jsonb_set(data, ARRAY[NULL], '1') FROM ev WHERE id = 1
SELECT jsonb_set('{"a": 1}', '{b}', '2', create_if_missing => false), jsonb_insert('[1]', '{0}', '2', insert_after := true)
SELECT jsonb_insert(data, '{user,tags,0}', '"new"'), jsonb_insert(data, '{user,tags,-1}', '"new"', true), jsonb_insert(data, '{user,id}', '7') FROM ev WHERE id < 3
SELECT jsonb_insert(data, '{paid}', '1') FROM ev WHERE id = 1
SELECT jsonb_strip_nulls(data), json_strip_nulls(raw), jsonb_strip_nulls('{"a": [null, {"b": null}]}') FROM ev
SELECT jsonb_pretty(data) FROM ev
SELECT jsonb_pretty('{"a": {}, "b": [[], {}]}')
SELECT jsonb_typeof(data), json_typeof(raw), jsonb_typeof(data -> 'total'), jsonb_typeof(data -> 'paid'), jsonb_typeof(data -> 'note') FROM ev
SELECT jsonb_array_length(data -> 'items') FROM ev
SELECT jsonb_array_length(data) FROM ev
SELECT CASE WHEN jsonb_typeof(data) = 'array' THEN jsonb_array_length(data) END FROM ev
SELECT jsonb_extract_path(data, 'user', 'tags'), jsonb_extract_path_text(data, 'items', '0', 'sku'), json_extract_path(raw, 'a'), json_extract_path_text(raw, 'a', '1') FROM ev
SELECT jsonb_object_keys(data) FROM ev WHERE kind = 'order'
SELECT k FROM ev, json_object_keys(raw) k WHERE id = 1
SELECT jsonb_object_keys(data) FROM ev
SELECT id, e.* FROM ev, jsonb_each(data) e WHERE kind = 'order'
SELECT id, key, value FROM ev CROSS JOIN LATERAL jsonb_each_text(data) WHERE kind = 'order'
SELECT * FROM json_each('{"b" : [1,  2], "a": "x", "b": null}') WITH ORDINALITY
SELECT (json_each_text(raw)).* FROM ev WHERE id = 1
SELECT jsonb_each('{"a": 1}')
SELECT id, item ->> 'sku', (item ->> 'qty')::int * 2, item.value FROM ev, jsonb_array_elements(data -> 'items') item
SELECT id, item FROM ev LEFT JOIN LATERAL jsonb_array_elements(data -> 'items') AS item ON true
SELECT * FROM ev e, jsonb_array_elements_text(e.data) WITH ORDINALITY AS t(v, n) WHERE id = 3
SELECT jsonb_array_elements_text(data #> '{user,tags}') AS tag, json_array_elements('[1, {"a" :2}]') FROM ev WHERE id = 1
SELECT * FROM jsonb_array_elements('{}')
SELECT id FROM ev WHERE EXISTS (SELECT FROM jsonb_array_elements(data -> 'items') i WHERE (i -> 'qty')::int > 1)
SELECT id, (SELECT sum((i ->> 'qty')::int) FROM jsonb_array_elements(data -> 'items') i), ARRAY(SELECT jsonb_array_elements_text(data #> '{user,tags}')) FROM ev
SELECT r.* FROM ev, jsonb_to_recordset(data -> 'items') AS r(sku text, qty int, missing date)
SELECT * FROM json_to_record('{"a": "1", "b": [1, 2], "c": {"x": 1}, "d": "2024-01-02", "e": null}') AS (a int, b int[], c jsonb, d date, e jsonb)
SELECT * FROM jsonb_to_record('{"a": "x"}') t(a int)
SELECT * FROM jsonb_to_record('{"a": "x"}')
SELECT (data -> 'total')::numeric(8,2), (data -> 'total')::int, (data -> 'total')::float8, (data -> 'paid')::boolean, (data -> 'user' -> 'name')::text FROM ev
SELECT (data -> 'user' -> 'name')::int FROM ev
SELECT (data -> 'note')::int FROM ev
SELECT '"1"'::jsonb::int
SELECT '1'::jsonb::boolean
SELECT '3000000000'::jsonb::int
SELECT raw::jsonb, raw::text::jsonb, data::json, data::text FROM ev
SELECT ('{"a": ' || id || ',}')::json FROM ev
SELECT (kind || '')::jsonb FROM ev
SELECT '1'::jsonb -> 0
SELECT jsonb_agg(DISTINCT v) FROM jsonb_array_elements('[9, 10]') v
SELECT '[12345678901234567890.123456789012345678901]'::jsonb ->> 0, '{"n": 12345678901234567890.10}'::jsonb ->> 'n', '{"s": "\u00e9\ud83d\ude00\n"}'::json ->> 's'
SELECT id, data -> 'total' = '10.5', data -> 'total' <> '100.0', data -> 'user' -> 'age' > '10', data -> 'total' IN ('1', '100.00') FROM ev
SELECT '{"a":1,"b":2}'::jsonb = '{"b": 2, "a": 1.0}', '[1,2]'::jsonb = '[2,1]', 'null'::jsonb IS NULL, 'null'::jsonb = 'null'
SELECT id FROM ev ORDER BY data -> 'user' -> 'age', id
SELECT v FROM jsonb_array_elements('[10, 9, -1.5, -1.55, -20, 0, 0.01, "b", "a", true, false, null, [2], [1, 1], {"a": 1}, {}]') v ORDER BY v
SELECT data -> 'paid', count(*) FROM ev GROUP BY data -> 'paid'
SELECT DISTINCT data ->> 'paid' AS paid FROM ev ORDER BY paid
SELECT count(DISTINCT v) FROM jsonb_array_elements('[1, 1.0]') v
SELECT a.id, b.id FROM ev a JOIN ev b ON a.data = b.data
SELECT jsonb_build_object('id', id, 'kind', kind, 'a', ARRAY[id, 2], 'at', date '2024-01-02', 'in', jsonb_build_object('raw', raw), 'id', 0) FROM ev
SELECT json_build_object('id', id, 'data', data, 1, true), json_build_array(id, kind, raw), jsonb_build_array(id, kind, raw, 1.50, NULL), jsonb_build_array(), jsonb_build_object() FROM ev
SELECT jsonb_build_object('a')
SELECT jsonb_build_object(kind, 1) FROM ev
SELECT json_object('{a,1,b,NULL}'), json_object('{a,b}', '{1,2}'), jsonb_object('{bb,1,a,2}'), jsonb_object('{}')
SELECT json_object('{a,1,b}')
SELECT to_jsonb(e), to_json(e), row_to_json(e.*), to_jsonb(e.*) - 'data' - 'raw' FROM ev e
SELECT to_jsonb(kind), to_jsonb(id), to_jsonb(raw), to_jsonb(ARRAY[kind]), to_jsonb(1e20::float8), array_to_json(ARRAY[data]), to_jsonb(E'a\tb\u0001'::text) FROM ev
SELECT json_agg(id ORDER BY id DESC), jsonb_agg(kind ORDER BY id), json_agg(data ORDER BY id), jsonb_agg(raw ORDER BY id) FROM ev
SELECT json_agg(t ORDER BY id), jsonb_agg(t ORDER BY id), json_agg(t.* ORDER BY id), json_agg(ARRAY[id] ORDER BY id) FROM (SELECT id, kind FROM ev) t
SELECT jsonb_agg(DISTINCT kind), json_agg(DISTINCT id % 2 ORDER BY id % 2 DESC), jsonb_agg(DISTINCT data -> 'paid') FILTER (WHERE id < 3) FROM ev
SELECT json_agg(id), jsonb_agg(id), coalesce(jsonb_agg(id), '[]'), jsonb_object_agg(id, id), coalesce(json_agg(id), '[]'::json) FROM ev WHERE false
SELECT kind, jsonb_object_agg(id, data -> 'total'), json_object_agg(id, kind ORDER BY id) FROM ev GROUP BY kind
SELECT jsonb_object_agg(kind, id ORDER BY id) FILTER (WHERE kind IS NOT NULL) FROM ev
SELECT id, jsonb_agg(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM ev
SELECT jsonb_build_object('n', count(*), 'rows', (SELECT jsonb_agg(jsonb_build_object('id', id) ORDER BY id) FROM ev)) FROM ev
SELECT (SELECT jsonb_object_agg(key, value) FROM jsonb_each(data) WHERE jsonb_typeof(value) <> 'object') FROM ev WHERE kind = 'order'
SELECT data ->> 'total' || ' EUR', 'n: ' || (data -> 'total'), (data ->> 'total')::numeric(8,2) + 1 FROM ev
UPDATE ev SET data = jsonb_set(data, '{user,age}', to_jsonb((data #>> '{user,age}')::int + 1)) WHERE data ? 'user' RETURNING data
UPDATE ev SET data = data - 'items' || jsonb_build_object('seen', id) WHERE data @> '{"paid": false}' RETURNING data
INSERT INTO ev SELECT id + 10, kind, raw, data FROM ev RETURNING data
INSERT INTO ev (id, data) VALUES (1, '{"zz":1,   "a":2}') ON CONFLICT (id) DO UPDATE SET data = ev.data || excluded.data RETURNING data
INSERT INTO ev (id, data) VALUES (30, json_build_object('bb', 1, 'a', 2)), (31, '{"b":1,"a":1}') RETURNING data
INSERT INTO ev (id, data) VALUES (40, '{oops')
DELETE FROM ev WHERE data = '{"a":2,"bb":1}'
SELECT id, data, raw FROM ev ORDER BY id
CREATE TABLE prefs (id int, settings jsonb NOT NULL DEFAULT '{"z":1,"a":{}}'::jsonb, history jsonb[])
INSERT INTO prefs (id, history) VALUES (1, ARRAY['{"b":1,"a":2}'::jsonb]) RETURNING *
SELECT jsonb_path_query('{"a": [1]}', '$.a[*]')
CREATE TABLE doc (id int, body jsonb, note text)
INSERT INTO doc SELECT g, jsonb_build_object('n', g, 'odd', g % 2 = 1, 'tags', jsonb_build_array('t' || g % 3), 'at', timestamp '2024-01-01' + g * interval '1 hour'), '{"k": ' || g || '}' FROM generate_series(1, 5000) g
SELECT body -> 'tags' ->> 0, count(*), sum((body ->> 'n')::int), max((body ->> 'at')::timestamp) FROM doc GROUP BY 1
SELECT id, rank() OVER (ORDER BY body -> 'n' DESC) FROM doc ORDER BY body -> 'n' DESC LIMIT 3
SELECT DISTINCT body -> 'tags' FROM doc ORDER BY 1 DESC
SELECT DISTINCT ON (body -> 'odd') id FROM doc ORDER BY body -> 'odd', body -> 'n' DESC
SELECT count(*) FROM doc WHERE body -> 'n' BETWEEN '9' AND '100' AND note::jsonb ->> 'k' <> '10' AND body -> 'n' = to_jsonb(id)
SELECT count(*) FROM doc WHERE body @> ANY (ARRAY['{"n": 1}', '{"tags": ["t0"]}']::jsonb[]) OR body -> 'n' = ANY ('{2,5.0}'::jsonb[])
SELECT count(*) FROM doc WHERE body -> 'n' IN (SELECT to_jsonb(id) FROM ev) AND body ?| ARRAY(SELECT 'n'::text)
SELECT jsonb_set(body, ARRAY[(SELECT 'n')], (SELECT to_jsonb(max(id)) FROM doc)) - (SELECT 'at') FROM doc WHERE id = 1
SELECT CASE body -> 'n' WHEN '1.0' THEN 'one' END, nullif(body -> 'odd', 'true'), coalesce(body -> 'x', '{}') || '{"a": 1}' FROM doc WHERE id < 3
SELECT greatest(body -> 'n', '9', NULL), least(NULL, body -> 'n', '9') FROM doc WHERE id = 10
SELECT jsonb_agg(x ORDER BY x DESC) FROM (SELECT body -> 'n' AS x FROM doc WHERE id BETWEEN 8 AND 11) t
WITH RECURSIVE walk(path, v) AS (SELECT ARRAY[]::text[], '{"a": {"b": 1, "c": {"d": 2}}}'::jsonb UNION ALL SELECT path || key, value FROM walk, jsonb_each(CASE WHEN jsonb_typeof(v) = 'object' THEN v ELSE '{}' END)) SELECT * FROM walk
SELECT id, t FROM doc JOIN jsonb_array_elements_text(body -> 'tags') t ON t <> 't1' WHERE id < 4
SELECT value::int + 1, value::text FROM jsonb_array_elements('[1, 2]')
SELECT to_jsonb(array_agg(id ORDER BY id)), to_json(string_agg(note, '' ORDER BY id)), jsonb_agg(note::json ORDER BY id) FROM doc WHERE id < 3
SELECT to_jsonb('a'::char(3)), to_jsonb('\x01'::bytea), to_jsonb(interval '1 day'), to_jsonb(0.5::numeric(2,2)), to_jsonb(timestamptz '2024-01-01 10:00Z'), to_jsonb(NULL::int)
SELECT json_agg(NULL::int), json_build_object('a', NULL), jsonb_build_object('a', 'x', 'b', '{}'::jsonb, 'c', '[]'), json_build_array('1', 1)
SELECT row_to_json(doc, true) FROM doc WHERE id = 1
SELECT jsonb_populate_record(NULL::doc, '{"id": 1}')
MERGE INTO doc d USING (SELECT 1 AS id, '{"z":0, "n":0}' AS patch) s ON d.id = s.id WHEN MATCHED THEN UPDATE SET body = d.body || s.patch::jsonb
SELECT body FROM doc WHERE id = 1
CREATE VIEW flat AS SELECT id, body ->> 'n' AS n, t FROM doc, jsonb_array_elements_text(body -> 'tags') t
SELECT * FROM flat WHERE n = '7'
SELECT note - 1 FROM doc
SELECT note || 'x', note || body, length(body::text) FROM doc WHERE id = 2
