CREATE TYPE state AS ENUM ('new', 'done');
CREATE DOMAIN amount AS numeric(8,2) CHECK (VALUE >= 0);
CREATE SEQUENCE invoices START 1000;
CREATE TABLE customers (id serial PRIMARY KEY, name varchar(20) NOT NULL UNIQUE, rank text, fax text);
CREATE TABLE orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer int NOT NULL REFERENCES customers ON DELETE CASCADE,
    invoice bigint DEFAULT nextval('invoices'),
    state state NOT NULL DEFAULT 'new',
    total amount
);
CREATE INDEX by_customer ON orders (customer);
INSERT INTO customers (name, rank) VALUES ('Ann', '12'), ('Bo', '3');
INSERT INTO orders (customer, total) VALUES (1, 4.5), (1, 2), (2, 1);
