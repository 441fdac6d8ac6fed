CREATE TABLE e (id int, d date, t timestamp without time zone, z timestamptz, unit text, zone text, pat text, s text)
INSERT INTO e VALUES (1, '2024-02-29', '2024-12-30 15:04:05.678912', '2024-03-10 06:59:59.5Z', 'month', 'Asia/Tokyo', 'FMDay, FMDDth', '05/01/2023'), (2, '1999-01-03', '2001-01-01 00:00:00', '2021-11-07 23:30Z', 'hour', 'America/New_York', 'YYYY"W"IW', '7/4/1976'), (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
SELECT to_char(t, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), to_char(d, 'DD/MM/YYYY'), to_char(z, 'Mon DD, YYYY HH12:MI AM'), to_char(d, 'YYYYMMDD'), to_char(d, 'yyyy-mm') FROM e
SELECT to_char(t, 'FMMonth FMDDth, YYYY'), to_char(t, 'Day Dy DY dy MONTH month MON'), to_char(t, 'FMHH12:MI am A.M.'), to_char(t, 'DDTH Ddth') FROM e
SELECT to_char(t, 'Q WW W IW IYYY ID D DDD IDDD J CC RM rm'), to_char(t, 'Y,YYY YYY YY Y IY BC ad SSSS FF1 FF3 FF5 MS') FROM e
SELECT to_char(z, 'HH24:MI TZ tz OF TZH:TZM'), to_char(t, 'TZ|OF'), to_char(d, 'TMMonth TMDay'), to_char(t, ''), to_char(t, 'YYYY "quarter" Q \"x\"') FROM e
SELECT to_char(t, pat), to_char('infinity'::timestamp, 'YYYY'), to_char(NULL::date, 'YYYY') FROM e
SELECT to_char(t - d, 'DD "days" HH24:MI:SS'), to_char(interval '1 year 14 months 30 hours', 'YYYY MM HH24 HH12'), to_char(t::time, 'HH12:MI PM') FROM e
SELECT to_char(interval '1 day', 'Day')
SELECT to_date(s, 'MM/DD/YYYY'), to_date(s, 'DD/MM/YYYY'), to_timestamp(s, 'FMMM/FMDD/YYYY') FROM e
SELECT to_date('20240229', 'YYYYMMDD'), to_date('2024-03', 'YYYY-MM'), to_date('March 5, 2021', 'Month DD, YYYY'), to_date('05-JAN-99', 'DD-MON-YY'), to_date('1 jan 69', 'DD Mon YY'), to_date('2024', 'YYYY')
SELECT to_date('2024 060', 'YYYY DDD'), to_date('2020-53-5', 'IYYY-IW-ID'), to_date('2460000', 'J'), to_date('Friday 1st March 2024', 'Day DDth Month YYYY'), to_date('2024/1/2 junk', 'YYYY-MM-DD'), to_date(' 2024  1   2', 'YYYY MM DD')
SELECT to_date('2023-02-29', 'YYYY-MM-DD')
SELECT to_date('2023-13-01', 'YYYY-MM-DD')
SELECT to_date('01 Foo 2020', 'DD Mon YYYY')
SELECT to_timestamp('2024-01-02 03:04:05.12 PM', 'YYYY-MM-DD HH12:MI:SS.MS AM'), to_timestamp('12:30 am 2020', 'HH:MI am YYYY'), to_timestamp('2024-01-02T03:04:05.000123', 'YYYY-MM-DD"T"HH24:MI:SS.US'), to_timestamp('20240102030405', 'YYYYMMDDHH24MISS')
SELECT to_timestamp('2024-01-02 03:04 -05:30', 'YYYY-MM-DD HH24:MI TZH:TZM'), to_timestamp('2024-01-02 03+02', 'YYYY-MM-DD HH24TZH'), to_timestamp('2024-01-02', 'YYYY-MM-DD HH24:MI:SS'), to_timestamp(1700000000), to_timestamp(-1.5)
SELECT to_timestamp('2024-01-02 15:00', 'YYYY-MM-DD HH:MI')
SELECT to_timestamp('2024-01-02 25:00', 'YYYY-MM-DD HH24:MI')
SELECT age(t, d), age(d, t), age(z, '2000-01-31'), age(date '2024-03-01', date '2024-01-31'), extract(year FROM age(t, d)), age(current_date) FROM e
SELECT justify_days(interval '95 days'), justify_hours(interval '-50 hours'), justify_interval(interval '1 mon -1 hour'), justify_hours(interval '2 days -3 hours'), justify_interval(t - d) FROM e
SELECT date_bin('15 minutes', t, '2001-01-01'), date_bin('7 days', z, timestamptz '2030-01-06 00:00Z'), date_bin('90 seconds', t, timestamp '2000-01-01 00:00:10') FROM e
SELECT date_bin('1 month', t, '2001-01-01') FROM e
SELECT make_date(2020 + id, id, 28), make_time(id, 2, 3.25), make_timestamp(2024, id, 1, 0, 0, 59.5), make_timestamptz(2024, 7, id, 12, 0, 0), make_timestamptz(2024, 7, 1, 12, 0, 0, 'Europe/Paris') FROM e
SELECT make_date(2023, 2, 30)
SELECT make_time(25, 0, 0)
SELECT (d, d + 10) OVERLAPS (date '2024-03-05', date '2024-04-01'), (t, interval '1 day') OVERLAPS (timestamp '2001-01-02', timestamp '2000-01-01'), (d, d) OVERLAPS (d, d) AS same FROM e
SELECT id FROM e WHERE (d, t) OVERLAPS (date '2000-01-01', date '2000-02-01') AND NOT (time '01:00', time '02:00') OVERLAPS (time '02:00', time '03:00')
SELECT isfinite(d), isfinite(z), isfinite(t - d), isfinite('infinity'::date) FROM e
SELECT t::timestamp(0), CAST(t AS timestamp(3)), z::timestamptz(0), t::time(1), (t - d)::interval(0), timestamp(0) '2024-01-01 23:59:59.9' FROM e
SELECT date_trunc(unit, t), date_trunc(unit, z), date_part(unit, t), extract(epoch FROM date_trunc(unit, d)) FROM e
SELECT date_trunc(zone, t) FROM e
SELECT date_trunc('week', t), date_trunc('quarter', d), date_trunc('decade', t), date_trunc('milliseconds', t), date_trunc('day', z, 'Asia/Tokyo'), date_trunc('hour', t - d), date_trunc('year', age(t, d)) FROM e
SELECT extract(isodow FROM d), extract(week FROM t), extract(isoyear FROM t), extract(doy FROM d), extract(century FROM t), extract(julian FROM d), extract(milliseconds FROM t), extract(timezone_hour FROM z) FROM e
SELECT extract(epoch FROM t - d), extract(day FROM t - d), extract(epoch FROM z - t) / 3600, date_part('epoch', interval '1 year 1 mon'), extract(minute FROM t::time), extract(decade FROM age(t, d)) FROM e
SELECT extract(hour FROM d) FROM e
SELECT z AT TIME ZONE zone, t AT TIME ZONE zone, z AT TIME ZONE 'EST', z AT TIME ZONE interval '-08:00', t AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/London', timezone('utc', z) FROM e
SELECT z AT TIME ZONE 'Mars/Base' FROM e
SELECT (t - d) / 7, interval '1 month' / 3, interval '1 day' * 1.5, interval '1 mon 1 day' * 0.3, id * interval '90 min', -(t - d), interval '1 hour' / 7 FROM e
SELECT interval '1 day' / 0
SELECT d + id, d - interval '1 year', d + time '10:30', d - date '2000-01-01', t + (id || ' days')::interval, (date_trunc('month', d) + interval '1 month - 1 day')::date FROM e
SELECT (id || ' weeks 2 hours ago')::interval, (id || ' mons')::interval, ('P' || id || 'DT2H')::interval, (id || '.5 days')::interval, (id || ' 02:03:04')::interval, (id || ' min')::interval, id::text::interval FROM e
SELECT interval '36 hours' > interval '1 day', interval '30 days' = interval '1 mon', greatest(d, t), least(z, t), d BETWEEN '1999-01-01' AND '2000-01-01', d = t FROM e
SELECT avg(t - d), sum(t - d), min(t - d), max(d), max(z) - min(z), percentile_cont(0.5) WITHIN GROUP (ORDER BY t - d) FROM e
SELECT s::date, s::timestamp, d::text, t::text, z::text, t::date, z::time, d::timestamptz FROM e
SELECT 'epoch'::timestamp, '2024-01-02T03:04:05+0530'::timestamptz, 'Jan 5 2020 4:05 PM'::timestamp, '24:00'::time, interval '1-2', interval '3' hour, interval '1.5 years', 'today'::date = current_date
SELECT '2024-02-30'::date
SELECT d + d FROM e
SELECT generate_series(date '2024-01-31', date '2024-04-30', '1 month')::date
SELECT id, count(*) OVER (ORDER BY d RANGE BETWEEN interval '30 years' PRECEDING AND CURRENT ROW), d - lag(d) OVER (ORDER BY d) FROM e
SET TIME ZONE 'America/St_Johns'
SELECT to_char(z, 'YYYY-MM-DD HH24:MI TZ OF'), to_char(d, 'HH24 TZ'), to_timestamp('2024-07-01 12', 'YYYY-MM-DD HH24'), extract(timezone_minute FROM z), z::date, z + interval '1 day', date_bin('1 day', z, '2020-01-01'), age(z, t) FROM e
SELECT d::text, t::text, z::text, d || '!', ARRAY[d]::text, to_json(d)::text, to_json(t)::text, to_json(z)::text, d::text::date, t::text::timestamp FROM (SELECT d, d + time '10:00:00.5' t, d::timestamptz z FROM (VALUES (date '0044-03-15 BC'), ('0001-12-31 BC'), ('0001-01-01'), ('9999-12-31'), ('10000-01-01'), (NULL)) v(d)) v
SELECT d::text, d::timestamp::text, d::timestamptz::text FROM (VALUES (date 'infinity'), ('-infinity')) v(d)
