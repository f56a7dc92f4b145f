-- TO names the target, and columns go by name [view mv]
CREATE MATERIALIZED VIEW shop.mv TO shop.pairs (`v` String, `k` UInt64) AS SELECT name AS v, id AS k, boss FROM shop.staff
=> CREATE_VIEW pairs <- staff
   k <- staff.id
   v <- staff.name

-- A refreshable view
CREATE MATERIALIZED VIEW mv ON CLUSTER '{cluster}' REFRESH EVERY 1 HOUR APPEND TO pairs DEFINER = default SQL SECURITY DEFINER
AS SELECT id AS k FROM staff COMMENT 'hourly'
=> CREATE_VIEW pairs <- staff
   k <- staff.id

-- A view with its own engine [view mv]
CREATE MATERIALIZED VIEW mv ENGINE = AggregatingMergeTree ORDER BY dt TTL dt TO DISK 'cold' POPULATE
AS SELECT dt, uniqState(customer_id) AS u, sumIf(total, id > 0) AS s FROM orders GROUP BY dt
=> CREATE_VIEW mv <- orders
   dt <- orders.dt
   u <~ orders.customer_id
   s <- orders.id orders.total

-- Other names never go by position [view pairs]
SELECT id, name FROM staff
=> CREATE_VIEW pairs <- staff
   k <- ?
   v <- ?

-- FINAL, PREWHERE and SETTINGS
INSERT INTO pairs SELECT o.id, total FROM orders AS o FINAL PREWHERE dt > 1 SETTINGS max_threads = 2
=> INSERT pairs <- orders
   k <- orders.id
   v <- orders.total

-- ARRAY JOIN with an alias
CREATE VIEW fresh AS SELECT tag, n FROM orders LEFT ARRAY JOIN tags AS tag, arrayEnumerate(tags) AS n
=> CREATE_VIEW fresh <- orders
   tag <- orders.tags
   n <- orders.tags

-- ARRAY JOIN without one
CREATE VIEW fresh AS SELECT tags FROM orders ARRAY JOIN tags
=> CREATE_VIEW fresh <- orders
   tags <- orders.tags

-- arrayJoin and a lambda
CREATE VIEW fresh AS SELECT arrayJoin(tags) AS t, arrayMap(id -> id + total, tags) AS m FROM orders
=> CREATE_VIEW fresh <- orders
   t <- orders.tags
   m <- orders.tags orders.total

-- WITH an expression
CREATE VIEW fresh AS WITH total * 2 AS twice, (SELECT max(amount) FROM refunds) AS top SELECT twice, top FROM orders
=> CREATE_VIEW fresh <- orders refunds
   twice <- orders.total
   top <- refunds.amount

-- An alias wins over a column, except in its own definition
CREATE VIEW fresh AS SELECT email AS copy, cityHash64(email, id) AS email FROM customers
=> CREATE_VIEW fresh <- customers
   copy <~ customers.email customers.id
   email <~ customers.email customers.id

-- An alias inside an expression
CREATE VIEW fresh AS SELECT (total + 1 AS t) * id AS a, t FROM orders
=> CREATE_VIEW fresh <- orders
   a <- orders.id orders.total
   t <- orders.total

-- Nested, quoted or not
CREATE VIEW fresh AS SELECT goals.name, `goals.price` AS p, v.goals.price AS q, v.id FROM visits AS v
=> CREATE_VIEW fresh <- visits
   goals.name <- visits.goals.name
   p <- visits.goals.price
   q <- visits.goals.price
   id <- visits.id

-- ARRAY JOIN of a Nested column
CREATE VIEW fresh AS SELECT g.price AS p FROM visits ARRAY JOIN goals AS g
=> CREATE_VIEW fresh <- visits
   p <- visits.goals.price

-- INSERT into Nested members
INSERT INTO visits (id, `goals.name`) SELECT id, tags FROM orders
=> INSERT visits <- orders
   id <- orders.id
   goals.name <- orders.tags

-- A dictionary
CREATE VIEW fresh AS SELECT dictGet('shop.geo', 'label', country) AS a, dictGetOrDefault(geo, 'label', id, name) AS b FROM customers
=> CREATE_VIEW fresh <- customers geo
   a <- geo.label
   b <- customers.name geo.label

-- COLUMNS and APPLY stay at table level
INSERT INTO pairs SELECT COLUMNS('^t') APPLY(max), id FROM orders
=> INSERT pairs <- orders
   k <- ?
   v <- ?

-- s3() as a source, without its keys
INSERT INTO pairs SELECT * FROM s3('https://raw.s3.eu-west-1.amazonaws.com/in/*.csv?X-Amz-Signature=abc', 'KEY', 'SECRET', 'CSV')
=> INSERT pairs <- s3://raw/in/*.csv

-- gcs() as a target
INSERT INTO FUNCTION gcs('https://storage.googleapis.com/out/o.csv', 'KEY', 'SECRET') SELECT * FROM orders
=> INSERT gs://out/o.csv <- orders

-- Another server's table is not ours
INSERT INTO pairs SELECT id, number FROM remote('other:9000', shop.staff), numbers(3)
=> INSERT pairs <-
   k <- ?

-- cluster() and view()
INSERT INTO pairs SELECT id, amount FROM cluster('main', shop, staff) AS s, view(SELECT amount FROM refunds) AS r
=> INSERT pairs <- refunds staff
   k <- staff.id
   v <- refunds.amount

-- IN a table, a CTE and an array
CREATE VIEW fresh AS WITH c AS (SELECT id FROM staff) SELECT id FROM orders WHERE id IN shop.refunds AND id IN c AND dt IN tags
=> CREATE_VIEW fresh <- orders refunds staff
   id <- orders.id

-- Columns are case-sensitive
CREATE VIEW fresh AS SELECT UserId, fullname FROM Mixed
=> CREATE_VIEW fresh <- Mixed
   UserId <- Mixed.UserId
   fullname <- ?

-- An ambiguous name means the left table
CREATE VIEW fresh AS SELECT name FROM staff ANY LEFT JOIN customers ON staff.id = customers.id
=> CREATE_VIEW fresh <- customers staff
   name <- staff.name

-- WITH reaches every branch of a UNION
CREATE VIEW fresh AS WITH c AS (SELECT id FROM staff) SELECT id FROM c UNION ALL SELECT id FROM c
=> CREATE_VIEW fresh <- staff
   id <- staff.id

-- A parameterized view
CREATE VIEW fresh AS SELECT total FROM orders WHERE id = {wanted:UInt64}
=> CREATE_VIEW fresh <- orders
   total <- orders.total

-- AS a table copies no data
CREATE TABLE fresh AS orders ENGINE = Distributed('main', 'shop', 'orders')
=> nothing

-- Rows sent by the client
INSERT INTO pairs (k, v) FORMAT Native
=> nothing

-- RENAME TABLE
RENAME TABLE a TO b, shop.c TO shop.d ON CLUSTER main
=> RENAME b <- a
   * <- ?
=> RENAME d <- c
   * <- ?

-- A CTE may use a later one
CREATE VIEW fresh AS WITH a AS (SELECT id FROM b), b AS (SELECT id FROM staff) SELECT id FROM a
=> CREATE_VIEW fresh <- staff
   id <- staff.id

-- A select list's alias does not reach subqueries, but WITH does
CREATE VIEW fresh AS WITH total * 2 AS twice SELECT name AS id, (SELECT max(id) FROM customers) AS m, x, y
FROM staff, (SELECT id AS x, twice AS y FROM orders) AS o
=> CREATE_VIEW fresh <- customers orders staff
   id <- staff.name
   m <- customers.id
   x <- orders.id
   y <- orders.total

-- One element of a tuple
CREATE VIEW fresh AS SELECT t.2 AS e, tupleElement(t, 1) AS i, (name, country).1 AS n FROM (SELECT *, (id, email) AS t FROM customers)
=> CREATE_VIEW fresh <- customers
   e <- customers.email
   i <- customers.id
   n <- customers.name
