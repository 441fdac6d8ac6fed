ALTER TYPE state ADD VALUE 'sent' BEFORE 'done';
ALTER TABLE customers DROP COLUMN fax, ALTER COLUMN rank TYPE int USING rank::int;
ALTER TABLE orders RENAME COLUMN total TO paid;
ALTER INDEX by_customer RENAME TO orders_by_customer;
DELETE FROM customers WHERE rank < 10;
