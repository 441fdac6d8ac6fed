CREATE OR REPLACE VIEW spending AS
SELECT name, sum(paid) AS paid, max(invoice) AS invoice FROM orders o LEFT JOIN customers c ON c.id = o.customer GROUP BY name;
