-- The sample tables of `deltad demo`: a small shop. Each statement is a commit of its own, so the tables have a history.

CREATE TABLE customers (
  id        BIGINT PRIMARY KEY,
  email     STRING NOT NULL COMMENT 'Where receipts go',
  country   STRING NOT NULL COMMENT 'ISO 3166 code',
  signed_up DATE NOT NULL,
  CONSTRAINT plausible_email CHECK (email LIKE '%@%')
) COMMENT 'Everyone with an account';

INSERT INTO customers
SELECT id, 'customer' || id || '@example.com', (ARRAY['US', 'US', 'DE', 'GB', 'FR', 'JP', 'BR'])[(1 + id * 5 % 7)::int], DATE '2024-01-01' + (id * 17 % 365)::int
FROM range(1, 501);

CREATE TABLE products (
  id       INT PRIMARY KEY,
  name     STRING NOT NULL,
  category STRING NOT NULL,
  price    DECIMAL(8, 2) NOT NULL COMMENT 'In euros, with tax',
  CONSTRAINT positive_price CHECK (price > 0)
) COMMENT 'What the shop sells. The change data feed records its prices' TBLPROPERTIES ('delta.enableChangeDataFeed' = true);

INSERT INTO products VALUES
  (1, 'Assam, 250 g', 'tea', 8.50), (2, 'Sencha, 100 g', 'tea', 11.00), (3, 'Rooibos, 250 g', 'tea', 6.90),
  (4, 'Espresso beans, 1 kg', 'coffee', 24.00), (5, 'Filter roast, 500 g', 'coffee', 14.50),
  (6, 'Glass teapot', 'equipment', 32.00), (7, 'Hand grinder', 'equipment', 59.00);

CREATE TABLE orders (
  id          BIGINT GENERATED ALWAYS AS IDENTITY,
  placed      DATE NOT NULL,
  month       DATE GENERATED ALWAYS AS (trunc(placed, 'month')),
  customer_id BIGINT NOT NULL,
  product_id  INT NOT NULL,
  quantity    INT NOT NULL CHECK (quantity > 0),
  amount      DECIMAL(10, 2) NOT NULL COMMENT 'The price at the time, times the quantity',
  status      STRING NOT NULL DEFAULT 'placed',
  CONSTRAINT known_status CHECK (status IN ('placed', 'shipped', 'returned'))
) PARTITIONED BY (month) COMMENT 'One row for each order, loaded month by month' TBLPROPERTIES ('delta.enableDeletionVectors' = true);

CREATE TEMP VIEW incoming AS
SELECT DATE '2025-01-01' + (n.id / 300)::int AS placed, 1 + n.id * 7919 % 500 AS customer_id, p.id AS product_id,
       1 + n.id * n.id % 13 % 4 AS quantity, p.price * (1 + n.id * n.id % 13 % 4) AS amount
FROM range(27000) n JOIN products p ON p.id = 1 + n.id * n.id % 101 % 7;

INSERT INTO orders BY NAME SELECT * FROM incoming WHERE month(placed) = 1;
INSERT INTO orders BY NAME SELECT * FROM incoming WHERE month(placed) = 2;
INSERT INTO orders BY NAME SELECT * FROM incoming WHERE month(placed) = 3;
UPDATE orders SET status = 'shipped' WHERE placed < DATE '2025-03-28';
UPDATE orders SET status = 'returned' WHERE status = 'shipped' AND id % 53 = 0;
DELETE FROM orders WHERE customer_id = 42;

MERGE INTO products p
USING (VALUES (4, 'Espresso beans, 1 kg', 'coffee', 26.50), (8, 'Matcha, 30 g', 'tea', 19.00)) AS s(id, name, category, price) ON p.id = s.id
WHEN MATCHED THEN UPDATE SET price = s.price
WHEN NOT MATCHED THEN INSERT *;

CREATE VIEW revenue AS
SELECT o.month, p.category, count(*) AS orders, sum(o.amount) AS revenue
FROM orders o JOIN products p ON p.id = o.product_id
WHERE o.status <> 'returned'
GROUP BY o.month, p.category;

CREATE TABLE events (
  seen        TIMESTAMPTZ NOT NULL,
  customer_id BIGINT,
  page        STRING NOT NULL,
  millis      INT COMMENT 'How long the page took to load'
) COMMENT 'Page views, which arrive in small batches and so leave many small files';

CREATE STREAMING TABLE page_views (
  CONSTRAINT timed EXPECT (millis > 0) ON VIOLATION DROP ROW,
  CONSTRAINT known_customer EXPECT (customer_id IS NOT NULL)
) COMMENT 'The events that can be used, each taken once'
TRIGGER ON UPDATE
AS SELECT date_trunc('hour', seen) AS hour, customer_id, page, millis FROM STREAM(events);

CREATE MATERIALIZED VIEW page_speed
COMMENT 'Follows page_views by itself'
TRIGGER ON UPDATE
AS SELECT page, count(*) AS views, round(avg(millis)) AS mean_millis, max(millis) AS slowest FROM page_views GROUP BY page;

CREATE EXTENSION pg_cron;
SELECT cron.schedule('visitor', '10 seconds', $$INSERT INTO events VALUES (now(), 1, '/live', 40 + (random() * 200)::int)$$);
