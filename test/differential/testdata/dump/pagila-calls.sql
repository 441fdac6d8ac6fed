-- Calls of Pagila's functions and triggers. A view of one month, moved to three months ago, stands in for the partitioned table.
ALTER TABLE IF EXISTS payment RENAME TO all_payments;
CREATE VIEW payment AS SELECT payment_id, customer_id, amount, date_trunc('month', now()) - interval '3 months' + interval '9 days' AS payment_date FROM payment_p2022_03;

SELECT _group_concat('a', 'b'), _group_concat(NULL, 'b'), last_day('2024-02-10'), last_day('2022-12-05 10:00+00'), last_day(NULL) IS NULL;
SELECT rental_id, last_day(rental_date) FROM rental WHERE rental_id % 4000 = 1 ORDER BY 1;
SELECT * FROM film_in_stock(1, 1) ORDER BY 1;
SELECT * FROM film_not_in_stock(2, 2);
SELECT film_in_stock(2, 2) ORDER BY 1;
SELECT film_id, title, (SELECT count(*) FROM film_in_stock(film_id, 2)) FROM film WHERE film_id <= 4 ORDER BY 1;
SELECT inventory_id, inventory_in_stock(inventory_id), inventory_held_by_customer(inventory_id) FROM inventory WHERE inventory_id <= 25 ORDER BY 1;
SELECT customer_id, last_name, create_date FROM rewards_report(7, 40) ORDER BY 1;
SELECT count(*) FROM rewards_report(3, 20.00);
DO $$ BEGIN PERFORM rewards_report(0, 1); EXCEPTION WHEN raise_exception THEN CREATE TABLE refusal AS SELECT SQLERRM::text AS message; END $$;
TABLE refusal;

UPDATE actor SET last_name = lower(last_name), last_update = '2000-01-01' WHERE actor_id < 3 RETURNING last_update = now();
UPDATE film SET rental_rate = rental_rate + 1 WHERE film_id = 1 RETURNING rating, special_features, fulltext, last_update = now();
UPDATE rental SET return_date = now() WHERE inventory_id = 9 AND return_date IS NULL RETURNING rental_id, last_update = now();
SELECT inventory_in_stock(9), (SELECT count(*) FROM rental WHERE last_update > now() - interval '1 hour');
SELECT md5(string_agg(fulltext::text, '' ORDER BY film_id)) FROM film;
SELECT * FROM staff_list ORDER BY id;
