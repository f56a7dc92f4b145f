-- Columns take the catalog's case; tables keep theirs
CREATE TABLE shop.Fresh AS SELECT userid AS Id, FULLNAME AS n FROM `lake.shop.Mixed`
=> CTAS Fresh <- Mixed
   Id <- Mixed.UserId
   n <- Mixed.FullName

-- A table in another case is another table
INSERT pairs SELECT id, name FROM shop.Customers
=> INSERT pairs <- Customers
   k <- ?
   v <- ?

-- Target columns take the catalog's case
INSERT INTO Mixed (userid) SELECT id FROM staff
=> INSERT Mixed <- staff
   UserId <- staff.id

-- Projects with hyphens and domains
CREATE TABLE my-app-1.d.t AS SELECT 1 FROM other-22.d.u, `example.com:p.d.v`, `p`.`d`.w
=> CTAS my-app-1/d/t <- example.com:p/d/v other-22/d/u p/d/w

-- Partition decorators
INSERT INTO `shop.pairs$20260101` (k) SELECT id FROM `shop.orders$20260101`
=> INSERT pairs <- orders
   k <- orders.id

-- A wildcard table
CREATE TABLE fresh AS SELECT name, _TABLE_SUFFIX s FROM `shop.events_*`
=> CTAS fresh <- events_*
   name <- events_*.name

-- Options before the query
CREATE OR REPLACE TABLE fresh (a INT64, b STRUCT<x INT64, y STRING> OPTIONS (description = "a > b")) PARTITION BY DATE(a)
CLUSTER BY a OPTIONS (description = """AS SELECT ' """) AS SELECT id, tags FROM orders
=> CTAS fresh <- orders
   a <- orders.id
   b <- orders.tags

-- Star with EXCEPT and REPLACE
CREATE VIEW fresh AS SELECT * EXCEPT (name, country) REPLACE (SHA256(email) AS email) FROM customers
=> CREATE_VIEW fresh <- customers
   id <- customers.id
   email <~ customers.email

-- A nested field
CREATE TABLE fresh AS SELECT addr.city, p.addr.zip, items[OFFSET(0)].sku FROM people p
=> CTAS fresh <- people
   city <- people.addr.city
   zip <- people.addr.zip
   sku <- people.items.sku

-- A whole struct carries its fields
INSERT people_copy SELECT id, addr FROM people
=> INSERT people_copy <- people
   id <- people.id
   addr <- people.addr
   addr.city <- people.addr.city
   addr.zip <- people.addr.zip

-- A struct is built field by field
INSERT people_copy (addr) SELECT STRUCT(country AS city, FARM_FINGERPRINT(email) AS zip) FROM customers
=> INSERT people_copy <- customers
   addr <- customers.country customers.email
   addr.city <- customers.country
   addr.zip <~ customers.email

-- One field of a built struct
CREATE TABLE fresh AS SELECT s.name FROM (SELECT STRUCT(name, email) s FROM customers)
=> CTAS fresh <- customers
   name <- customers.name

-- A struct's star
CREATE TABLE fresh AS SELECT addr.* FROM people
=> CTAS fresh <- people
   city <- people.addr.city
   zip <- people.addr.zip

-- UNNEST of structs
CREATE TABLE fresh AS SELECT i.sku, qty, pos FROM people, UNNEST(items) i WITH OFFSET pos
=> CTAS fresh <- people
   sku <- people.items.sku
   qty <- people.items.qty

-- An array path is not a table
CREATE TABLE fresh AS SELECT i.sku FROM people p, p.items i
=> CTAS fresh <- people
   sku <- people.items.sku

-- Nor is it one in a subquery
CREATE TABLE fresh AS SELECT (SELECT SUM(qty) FROM p.items) q FROM people p
=> CTAS fresh <- people
   q <- people.items.qty

-- UNNEST in a subquery reads the outer row
CREATE TABLE fresh AS SELECT (SELECT MAX(t) FROM UNNEST(tags) t) a, ARRAY(SELECT t FROM UNNEST(o.tags) t WHERE t != dt) b FROM orders o
=> CTAS fresh <- orders
   a <- orders.tags
   b <- orders.tags

-- The latest row of each key
CREATE TABLE fresh AS SELECT r.* FROM (SELECT ARRAY_AGG(t ORDER BY amount DESC LIMIT 1)[OFFSET(0)] r FROM refunds t GROUP BY order_id)
=> CTAS fresh <- refunds
   order_id <- refunds.order_id
   amount <- refunds.amount

-- A whole row as one value
CREATE TABLE fresh AS SELECT TO_JSON_STRING(r) j FROM refunds r
=> CTAS fresh <- refunds
   j <- refunds.amount refunds.order_id

-- PIVOT
CREATE TABLE fresh AS SELECT * FROM (SELECT customer_id, total, dt FROM orders) PIVOT (SUM(total) FOR dt IN ('a', 'b'))
=> CTAS fresh <- orders
   customer_id <- orders.customer_id
   a <- orders.total
   b <- orders.total

-- UNPIVOT
CREATE TABLE fresh AS SELECT * FROM customers UNPIVOT (val FOR what IN (name, email))
=> CTAS fresh <- customers
   id <- customers.id
   country <- customers.country
   val <- customers.email customers.name

-- Pipe syntax
CREATE TABLE fresh AS FROM orders |> WHERE total > 1 |> AGGREGATE SUM(total) AS s GROUP BY dt
=> CTAS fresh <- orders
   s <- orders.total
   dt <- orders.dt

-- UNION by name
CREATE TABLE fresh AS SELECT * FROM pairs UNION ALL BY NAME SELECT * FROM changes
=> CTAS fresh <- changes pairs
   k <- changes.k pairs.k
   v <- changes.v pairs.v

-- INSERT ROW goes by position
MERGE pairs t USING refunds s ON FALSE WHEN NOT MATCHED THEN INSERT ROW WHEN NOT MATCHED BY SOURCE THEN DELETE
=> MERGE pairs <- refunds
   k <- refunds.order_id
   v <- refunds.amount

-- A MERGE's INSERT sees only the source
MERGE pairs USING changes ON FALSE WHEN NOT MATCHED THEN INSERT (`k`, `v`) VALUES (`k`, `v`)
=> MERGE pairs <- changes
   k <- changes.k
   v <- changes.v

-- UPDATE of a nested field from a join
UPDATE people p SET p.addr.city = c.country, id = s.id FROM customers c JOIN staff s ON TRUE WHERE c.id = p.id
=> UPDATE people <- customers staff
   addr.city <- customers.country
   id <- staff.id

-- EXPORT DATA
EXPORT DATA WITH CONNECTION `us.c` OPTIONS (format = 'CSV', uri = 'gs://out/o-*.csv') AS SELECT * FROM orders
=> EXPORT gs://out/o-*.csv <- orders

-- A computed path
EXPORT DATA OPTIONS (uri = CONCAT('gs://out/', day)) AS SELECT * FROM orders
=> unparsed

-- LOAD DATA
LOAD DATA OVERWRITE shop.pairs (k INT64) FROM FILES (format = 'CSV', uris = ['gs://in/a', "gs://in/b"]) WITH PARTITION COLUMNS
=> LOAD pairs <- gs://in/a gs://in/b

-- A load through a temporary table
LOAD DATA INTO TEMP TABLE t FROM FILES (uris = ['gs://in/a']); INSERT pairs SELECT * FROM t
=> INSERT pairs <- gs://in/a

-- A snapshot
CREATE SNAPSHOT TABLE shop.fresh CLONE shop.pairs FOR SYSTEM_TIME AS OF CURRENT_TIMESTAMP() OPTIONS (description = 'x')
=> SNAPSHOT fresh <- pairs
   k <- pairs.k
   v <- pairs.v

-- A clone
CREATE TABLE changes CLONE pairs
=> CLONE changes <- pairs
   k <- pairs.k
   v <- pairs.v

-- A copy
CREATE TABLE fresh COPY `p.d.t`
=> COPY fresh <- p/d/t
   * <- ?

-- A renamed table stays in its dataset
ALTER TABLE `p.d.old` RENAME TO new_name
=> RENAME p/d/new_name <- p/d/old
   * <- ?

-- A script is joined through its temporary tables
DECLARE day DATE DEFAULT CURRENT_DATE();
CREATE TEMP FUNCTION tidy(x STRING) AS (TRIM(x));
CREATE TEMP TABLE a AS SELECT id, MD5(email) h FROM customers;
CREATE TEMP TABLE b (x INT64, y BYTES);
INSERT b SELECT * FROM _SESSION.a;
INSERT b (x) SELECT id FROM staff;
INSERT pairs SELECT x, tidy(y) FROM b;
=> INSERT pairs <- customers staff
   k <- customers.id staff.id
   v <~ customers.email

-- A temporary table hides a real one until it is dropped
CREATE TEMP TABLE staff AS SELECT id FROM orders; CREATE TABLE one AS SELECT id FROM staff;
DROP TABLE staff; CREATE TABLE two AS SELECT id FROM staff
=> CTAS one <- orders
   id <- orders.id
=> CTAS two <- staff
   id <- staff.id

-- A plain block
BEGIN BEGIN TRANSACTION; INSERT pairs (k) SELECT id FROM staff; COMMIT TRANSACTION; END;
=> INSERT pairs <- staff
   k <- staff.id

-- A branch may not have run
IF x THEN INSERT pairs SELECT * FROM changes; END IF
=> unparsed

-- A procedure's body has not run
CREATE PROCEDURE shop.p() BEGIN SELECT 1; INSERT pairs SELECT * FROM changes; END
=> unparsed

-- Dynamic SQL
EXECUTE IMMEDIATE "INSERT pairs SELECT * FROM changes"
=> unparsed

-- A destination table [into pairs]
SELECT name AS v, id AS k FROM staff # the order does not matter
=> QUERY pairs <- staff
   v <- staff.name
   k <- staff.id

-- Models, other systems and INFORMATION_SCHEMA are not tables
CREATE TABLE fresh AS SELECT * FROM ML.PREDICT(MODEL shop.m, TABLE shop.refunds), shop.fn(1),
  EXTERNAL_QUERY('c', 'SELECT * FROM staff'), `region-us`.INFORMATION_SCHEMA.JOBS
=> CTAS fresh <- fn refunds
   order_id <- refunds.order_id
   amount <- refunds.amount
   * <- ?

-- A table function is not a table
CREATE TABLE FUNCTION shop.f(x INT64) AS SELECT * FROM orders
=> nothing

-- A view whose column list renamed its outputs [view pairs]
SELECT id, name FROM staff
=> CREATE_VIEW pairs <- staff
   k <- staff.id
   v <- staff.name

-- A materialized view [view pairs]
CREATE MATERIALIZED VIEW `lake.shop.pairs` OPTIONS (enable_refresh = TRUE) AS SELECT dt k, COUNTIF(total > 1) v FROM orders GROUP BY 1
=> CREATE_VIEW pairs <- orders
   k <- orders.dt
   v <~ orders.total

-- The star of a row that IF chooses [view fresh]
SELECT IF(m.k IS NOT NULL, m, e).* FROM shop.pairs AS m FULL JOIN (SELECT id k, name v FROM staff) AS e USING (k)
=> CREATE_VIEW fresh <- pairs staff
   k <- pairs.k staff.id
   v <- pairs.v staff.name

-- Chained calls
CREATE TABLE fresh AS SELECT (email).lower() e, (c.name).concat(country).upper() n, (id).md5() h, shop.tidy(id) t,
  name.fn(country) f FROM customers c
=> CTAS fresh <- customers
   e <- customers.email
   n <- customers.country customers.name
   h <~ customers.id
   t <- customers.id
   f <- customers.country

-- A typed struct, and a field by position
CREATE TABLE fresh AS SELECT STRUCT<a INT64, b STRING>(id, email).b b, STRUCT(id, name)[OFFSET(1)] n,
  (SELECT MAX(x.a) FROM UNNEST([STRUCT(id AS a, name AS b), (country, email)]) x) m FROM customers
=> CTAS fresh <- customers
   b <- customers.email
   n <- customers.name
   m <- customers.country customers.id

-- MATCH_RECOGNIZE
CREATE TABLE fresh AS SELECT * FROM orders MATCH_RECOGNIZE (PARTITION BY customer_id ORDER BY dt
  MEASURES ARRAY_AGG(up.total) AS totals PATTERN (up+) DEFINE up AS total > 1 OPTIONS (use_longest_match = TRUE))
=> CTAS fresh <- orders
   customer_id <- orders.customer_id
   totals <- orders.total

-- A table's change history
CREATE TABLE fresh AS SELECT amount, _CHANGE_TYPE t FROM APPENDS(TABLE shop.refunds, NULL, NULL)
=> CTAS fresh <- refunds
   amount <- refunds.amount

-- A table function of the user's may do anything with its table
INSERT pairs SELECT order_id, amount FROM shop.appends(TABLE shop.refunds)
=> INSERT pairs <- appends refunds
   k <- ?
   v <- ?

-- A table function that the catalog has
INSERT pairs SELECT f.amount, order_id FROM `lake.shop.refunds`(CURRENT_DATE(), 7) f
=> INSERT pairs <- refunds
   k <- refunds.amount
   v <- refunds.order_id
