-- kinds.text, kinds.csv and kinds.binary are what PostgreSQL's COPY writes for this table, in UTC.
CREATE TABLE kinds (id int, b boolean, s smallint, l bigint, r real, d double precision, n numeric(7,2), w numeric(38,4),
  t text, v varchar(5), y bytea, dt date, tm time, ts timestamp without time zone, tz timestamptz, iv interval, u uuid, j jsonb, a int[], ta text[]);
INSERT INTO kinds VALUES
  (1, true, -32768, 9223372036854775807, 1.5, 1e-7, -12345.67, -1234567890123456789012345678901234.5678,
   E'tab\there, "quoted"\nline\\ é\r', '', '\x00ff5c', '2024-02-29', '23:59:59.999999', '1969-12-31 23:59:59.5', '2024-06-01 12:00:00+02',
   '1 year 2 mons -3 days 04:05:06.000007', 'f0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": [1, null]}', '{1,NULL,3}', '{"a b","","a rather long element",NULL}'),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, false, 0, -1, 'NaN', '-Infinity', 0, 0.0001, '\N', '\.', '', '0001-01-01', '00:00', '9999-12-31', '1970-01-01 00:00+00',
   '0', '00000000-0000-0000-0000-000000000000', 'null', '{}', '{}');
