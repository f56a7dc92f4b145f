-- CTAS
CREATE TABLE fresh USING delta PARTITIONED BY (dt) LOCATION 's3://b/k' TBLPROPERTIES ('a' = 'b') AS SELECT dt FROM Orders
=> CTAS fresh <- orders
   dt <- orders.dt

-- REPLACE TABLE
REPLACE TABLE fresh USING iceberg AS SELECT xxhash64(id, dt) h FROM orders
=> CTAS fresh <- orders
   h <~ orders.dt orders.id

-- A static partition is skipped
INSERT OVERWRITE daily PARTITION (region = 'eu', dt) SELECT id, total, dt FROM orders
=> INSERT daily <- orders
   k <- orders.id
   v <- orders.total
   dt <- orders.dt

-- BY NAME
INSERT INTO pairs BY NAME SELECT * FROM changes
=> INSERT pairs <- changes
   k <- changes.k
   v <- changes.v

-- TABLE as the query
INSERT INTO pairs TABLE refunds
=> INSERT pairs <- refunds
   k <- refunds.order_id
   v <- refunds.amount

-- WITH before INSERT
WITH c AS (SELECT id, name FROM staff) INSERT INTO pairs SELECT * FROM c
=> INSERT pairs <- staff
   k <- staff.id
   v <- staff.name

-- Multi-insert
FROM orders o INSERT OVERWRITE TABLE pairs SELECT o.id, total WHERE id IN (SELECT order_id FROM refunds)
INSERT INTO changes SELECT dt, id
=> INSERT pairs <- orders refunds
   k <- orders.id
   v <- orders.total
=> INSERT changes <- orders
   v <- orders.dt
   k <- orders.id

-- SET * and INSERT * go by name
MERGE INTO pairs t USING changes s ON t.k = s.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
=> MERGE pairs <- changes
   k <- changes.k
   v <- changes.v

-- A qualified assignment
MERGE INTO pairs t USING staff s ON t.k = s.id WHEN MATCHED THEN UPDATE SET t.v = s.name
=> MERGE pairs <- staff
   v <- staff.name

-- A directory with a format
INSERT OVERWRITE DIRECTORY 's3://out/o' USING parquet OPTIONS (a 1) SELECT * FROM orders
=> INSERT s3://out/o <- orders

-- A path as a source
CREATE TABLE fresh AS SELECT a FROM parquet.`s3://In/Raw.v1/`
=> CTAS fresh <- s3://In/Raw.v1/

-- A path as a target
MERGE INTO delta.`s3://out/d` t USING changes s ON t.k = s.k WHEN MATCHED THEN UPDATE SET *
=> MERGE s3://out/d <- changes

-- posexplode
CREATE TABLE fresh AS SELECT pos, tag FROM orders LATERAL VIEW OUTER posexplode(tags) t AS pos, tag
=> CTAS fresh <- orders
   tag <- orders.tags

-- explode in the select list
INSERT INTO pairs SELECT explode(attrs) AS (a, b) FROM profiles
=> INSERT pairs <- profiles
   k <- profiles.attrs
   v <- profiles.attrs

-- stack
INSERT INTO pairs SELECT stack(2, 'n', name, 'e', email) AS (a, b) FROM customers
=> INSERT pairs <- customers
   v <- customers.email customers.name

-- An alias used later in the list; a column wins over it
CREATE TABLE fresh AS SELECT total * 2 AS twice, twice + 1 AS more, dt AS id, id AS same FROM orders
=> CTAS fresh <- orders
   twice <- orders.total
   more <- orders.total
   id <- orders.dt
   same <- orders.id

-- An anti join adds no columns
INSERT INTO pairs SELECT * FROM refunds r LEFT ANTI JOIN orders o ON o.id = r.order_id
=> INSERT pairs <- orders refunds
   k <- refunds.order_id
   v <- refunds.amount

-- Temporary views and cached queries
CREATE OR REPLACE TEMPORARY VIEW a (x, y) AS SELECT id, name FROM staff;
CACHE TABLE b AS SELECT y, x FROM A; CACHE TABLE orders;
CREATE GLOBAL TEMP VIEW c AS SELECT * FROM b; INSERT INTO pairs SELECT * FROM global_temp.c
=> INSERT pairs <- staff
   k <- staff.name
   v <- staff.id

-- USE changes the default
USE archive; CREATE TABLE fresh AS SELECT id FROM shop.staff
=> CTAS lake/archive/fresh <- staff
   id <- staff.id

-- A shallow clone
CREATE TABLE fresh SHALLOW CLONE refunds VERSION AS OF 3
=> CLONE fresh <- refunds
   order_id <- refunds.order_id
   amount <- refunds.amount

-- A hint, a nested comment and a double-quoted string
CREATE TABLE fresh AS SELECT /*+ BROADCAST(s) */ "name" AS a, /* x /* y */ z */ named_struct('n', name).n AS b FROM staff s
=> CTAS fresh <- staff
   b <- staff.name

-- PIVOT with two aggregates
CREATE TABLE fresh AS SELECT * FROM daily PIVOT (sum(k) AS s, max(v) AS m FOR region IN ('eu' AS eu, 'us' AS us))
=> CTAS fresh <- daily
   dt <- daily.dt
   eu_s <- daily.k
   eu_m <- daily.v
   us_s <- daily.k
   us_m <- daily.v

-- The keys and values of a map, and inline
CREATE TABLE fresh AS SELECT mv, q FROM customers, people LATERAL VIEW explode(map(name, email)) m AS mk, mv
LATERAL VIEW inline(items) i AS s, q
=> CTAS fresh <- customers people
   mv <- customers.email
   q <- people.items.qty
