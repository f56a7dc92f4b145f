-- CTAS with properties
CREATE TABLE fresh WITH (format = 'PARQUET', partitioned_by = ARRAY['dt']) AS SELECT total, dt FROM orders
=> CTAS fresh <- orders
   total <- orders.total
   dt <- orders.dt

-- CTAS with a column list and no data
CREATE TABLE IF NOT EXISTS fresh (a, b) AS (SELECT id, name FROM customers) WITH NO DATA
=> CTAS fresh <- customers
   a <- customers.id
   b <- customers.name

-- INSERT goes by position, not by name
INSERT INTO pairs SELECT v, k FROM changes
=> INSERT pairs <- changes
   k <- changes.v
   v <- changes.k

-- INSERT with a column list
INSERT INTO pairs (v, k) SELECT name, id FROM customers
=> INSERT pairs <- customers
   v <- customers.name
   k <- customers.id

-- Duplicate output names keep their positions
INSERT INTO pairs SELECT c.id, o.id FROM customers c JOIN orders o ON o.customer_id = c.id
=> INSERT pairs <- customers orders
   k <- customers.id
   v <- orders.id

-- A target that has changed width gets no column edges
INSERT INTO pairs SELECT id, name, email FROM customers
=> INSERT pairs <- customers
   k <- ?
   v <- ?

-- A target column that the catalog lacks
INSERT INTO pairs (k, gone) SELECT id, name FROM customers
=> INSERT pairs <- customers
   k <- customers.id

-- A source column that the catalog lacks is not invented
INSERT INTO pairs SELECT id, nickname FROM customers
=> INSERT pairs <- customers
   k <- customers.id
   v <- ?

-- Star over an unknown table
INSERT INTO pairs SELECT * FROM elsewhere
=> INSERT pairs <- elsewhere
   k <- ?
   v <- ?

-- An unknown star shifts every position
INSERT INTO pairs SELECT e.*, c.id, c.name FROM elsewhere e, customers c
=> INSERT pairs <- customers elsewhere
   k <- ?
   v <- ?

-- A known table beside an unknown one
CREATE TABLE fresh AS SELECT email, e.x, y FROM customers c JOIN elsewhere e ON true
=> CTAS fresh <- customers elsewhere
   email <- customers.email
   x <- ?
   y <- ?

-- An ambiguous name has no origin
CREATE TABLE fresh AS SELECT id, total FROM customers, orders
=> CTAS fresh <- customers orders
   total <- orders.total
   id <- ?

-- Names fold, quoted or not
INSERT INTO "LAKE"."Shop".PAIRS SELECT "ID", C.Name FROM SHOP."Customers" c
=> INSERT pairs <- customers
   k <- customers.id
   v <- customers.name

-- Another catalog's table of the same name is another table
INSERT INTO pairs SELECT id, name FROM other.shop.customers
=> INSERT pairs <- other/shop/customers
   k <- ?
   v <- ?

-- A CTE hides a table, but not its qualified name
CREATE TABLE fresh AS WITH Orders AS (SELECT id AS n FROM customers) SELECT n, total FROM orders, shop.orders o
=> CTAS fresh <- customers orders
   n <- customers.id
   total <- orders.total

-- A CTE reads the table whose name it takes
CREATE TABLE fresh AS WITH orders AS (SELECT total * 2 AS total FROM orders) SELECT * FROM orders
=> CTAS fresh <- orders
   total <- orders.total

-- An unused CTE is no source
CREATE TABLE fresh AS WITH spare AS (SELECT * FROM refunds) SELECT id FROM orders
=> CTAS fresh <- orders
   id <- orders.id

-- A CTE is not visible outside its subquery
CREATE TABLE fresh AS SELECT x, amount FROM (WITH refunds AS (SELECT id x FROM staff) SELECT x FROM refunds), refunds
=> CTAS fresh <- refunds staff
   x <- staff.id
   amount <- refunds.amount

-- A recursive CTE
CREATE TABLE fresh AS WITH RECURSIVE up (a, b) AS (
  SELECT id, boss FROM staff UNION ALL SELECT up.b, s.boss FROM up JOIN staff s ON s.id = up.b) SELECT * FROM up
=> CTAS fresh <- staff
   a <- staff.boss staff.id
   b <- staff.boss

-- Filters and count(*) give table edges only
CREATE TABLE fresh AS SELECT count(*) n FROM orders WHERE id IN (SELECT order_id FROM refunds)
HAVING EXISTS (SELECT 1 FROM staff)
=> CTAS fresh <- orders refunds staff

-- Hashes and counts mask
CREATE TABLE fresh AS SELECT to_hex(sha256(to_utf8(email))) h, count(DISTINCT name) n, approx_distinct(id) d,
  md5(name) || country AS partly FROM customers
=> CTAS fresh <- customers
   h <~ customers.email
   n <~ customers.name
   d <~ customers.id
   partly <- customers.country customers.name

-- Masking lasts through a subquery, and one clear branch undoes it
INSERT INTO pairs SELECT upper(a), b FROM (SELECT md5(name) a, md5(email) b FROM customers UNION SELECT NULL, name FROM staff)
=> INSERT pairs <- customers staff
   k <~ customers.name
   v <- customers.email staff.name

-- The right side of EXCEPT gives no values
CREATE TABLE fresh AS SELECT id FROM orders EXCEPT SELECT order_id FROM refunds
=> CTAS fresh <- orders refunds
   id <- orders.id

-- INTERSECT takes from both sides
CREATE TABLE fresh AS SELECT id FROM orders INTERSECT SELECT order_id FROM refunds
=> CTAS fresh <- orders refunds
   id <- orders.id refunds.order_id

-- USING puts the shared column first
CREATE TABLE fresh (a, b, c) AS SELECT * FROM pairs JOIN changes USING (v)
=> CTAS fresh <- changes pairs
   a <- changes.v pairs.v
   b <- pairs.k
   c <- changes.k

-- LEFT JOIN USING takes the left value
CREATE TABLE fresh AS SELECT id FROM customers LEFT JOIN staff USING (id)
=> CTAS fresh <- customers staff
   id <- customers.id

-- UNNEST with ordinality
CREATE TABLE fresh AS SELECT tag, n FROM orders CROSS JOIN UNNEST(tags) WITH ORDINALITY AS u (tag, n)
=> CTAS fresh <- orders
   tag <- orders.tags

-- UNNEST of a map, and of two arrays
CREATE TABLE fresh AS SELECT mk, y FROM profiles, orders, UNNEST(attrs) m (mk, mv), UNNEST(address, tags) z (x, y)
=> CTAS fresh <- orders profiles
   mk <- profiles.attrs
   y <- orders.tags

-- A lambda's parameter is not the column of that name
CREATE TABLE fresh AS SELECT transform(tags, id -> id || dt) t FROM orders
=> CTAS fresh <- orders
   t <- orders.dt orders.tags

-- A struct field stands for its column
CREATE TABLE fresh AS SELECT address.city, p.address.geo.lat, attrs['a'] a FROM profiles p
=> CTAS fresh <- profiles
   city <- profiles.address
   lat <- profiles.address
   a <- profiles.attrs

-- A window's partition and order are not its value
CREATE TABLE fresh AS SELECT sum(total) OVER (PARTITION BY customer_id ORDER BY dt) s, row_number() OVER (ORDER BY id) r FROM orders
=> CTAS fresh <- orders
   s <- orders.total

-- CASE and a correlated subquery
CREATE TABLE fresh AS SELECT CASE WHEN country = 'x' THEN name END c,
  (SELECT max(total) FROM orders o WHERE o.customer_id = c.id) m FROM customers c
=> CTAS fresh <- customers orders
   c <- customers.country customers.name
   m <- orders.total

-- A bracketed join, and LATERAL
CREATE TABLE fresh AS SELECT o.total, l.x FROM (orders o JOIN refunds r ON true), LATERAL (SELECT r.amount AS x) l
=> CTAS fresh <- orders refunds
   total <- orders.total
   x <- refunds.amount

-- MERGE
MERGE INTO pairs t USING (SELECT id, name, email FROM customers) s ON t.k = s.id
WHEN MATCHED AND s.name IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET v = t.v || s.name
WHEN NOT MATCHED THEN INSERT (k, v) VALUES (s.id, s.email)
=> MERGE pairs <- customers
   v <- customers.email customers.name
   k <- customers.id

-- UPDATE from a subquery
UPDATE pairs SET v = (SELECT max(amount) FROM refunds WHERE order_id = k)
=> UPDATE pairs <- refunds
   v <- refunds.amount

-- UPDATE of one column from another
UPDATE pairs SET v = k
=> UPDATE pairs <- pairs
   v <- pairs.k

-- UNLOAD
UNLOAD (SELECT * FROM orders WHERE dt = ') TO ''s3://decoy/''') TO 's3://exports/orders/' WITH (format = 'PARQUET')
=> UNLOAD s3://exports/orders/ <- orders

-- A view with a column list
CREATE OR REPLACE VIEW fresh (p, q) AS SELECT id, name FROM customers
=> CREATE_VIEW fresh <- customers
   p <- customers.id
   q <- customers.name

-- A multi-dialect view
CREATE PROTECTED MULTI DIALECT VIEW fresh SECURITY DEFINER AS SELECT id FROM orders
=> CREATE_VIEW fresh <- orders
   id <- orders.id

-- An unnamed output takes the catalog's name [view report]
SELECT name AS who, upper(email) FROM customers
=> CREATE_VIEW report <- customers
   who <- customers.name
   _col1 <- customers.email

-- A star goes by name, since its table may have changed [view pairs]
SELECT * FROM refunds
=> CREATE_VIEW pairs <- refunds
   k <- ?
   v <- ?

-- A constant view has no sources [view pairs]
SELECT * FROM (VALUES (1, 2)) t (k, v)
=> CREATE_VIEW pairs <-

-- Metadata tables and time travel
CREATE TABLE fresh AS SELECT p.dt, amount FROM "orders$partitions" p, refunds FOR VERSION AS OF 12
=> CTAS fresh <- orders refunds
   amount <- refunds.amount
   dt <- ?

-- A measure is not the column of that name
CREATE TABLE fresh AS SELECT total FROM orders MATCH_RECOGNIZE (MEASURES a.id AS total PATTERN (a) DEFINE a AS true)
=> CTAS fresh <- orders
   total <- orders.id

-- Rename
ALTER TABLE `shop`.`scratch` RENAME TO `shop`.`pairs`
=> RENAME pairs <- scratch
   k <- ?
   v <- ?

-- EXPLAIN ANALYZE runs its statement
EXPLAIN ANALYZE INSERT INTO pairs (k) SELECT id FROM staff
=> INSERT pairs <- staff
   k <- staff.id

-- EXPLAIN does not
EXPLAIN INSERT INTO pairs SELECT * FROM changes
=> nothing

-- A plain query
/* {"app": "dbt"} INSERT INTO pairs */ SELECT * FROM orders WHERE id = ?;
=> nothing

-- Literal rows
INSERT INTO pairs VALUES (1, 'a; b')
=> nothing

-- Hive DDL
CREATE EXTERNAL TABLE fresh (a struct<b:int,c:int> COMMENT 'it\'s AS SELECT') STORED AS PARQUET LOCATION 's3://b/k'
=> nothing

-- Maintenance
MSCK REPAIR TABLE orders; VACUUM orders; ALTER TABLE orders ADD PARTITION (dt = '1'); DELETE FROM orders
=> nothing

-- A prepared statement is opaque
EXECUTE nightly USING 1
=> unparsed

-- Broken SQL
SELECT (id FROM WHERE
=> unparsed

-- One field of a row that a cast names [view fresh]
WITH r AS (SELECT CAST(ROW(id, email) AS ROW(id varchar, email varchar)) p FROM customers) SELECT p.id AS id FROM r
=> CREATE_VIEW fresh <- customers
   id <- customers.id

-- A row's field by number, and its star with names
CREATE TABLE fresh AS SELECT ROW(id, email)[2] e, (name, country).* AS (n, c), ARRAY[ROW(id, name)][1][1] i FROM customers
=> CTAS fresh <- customers
   e <- customers.email
   n <- customers.name
   c <- customers.country
   i <- customers.id

-- Fields keep their sources through choices and aggregates
CREATE TABLE fresh AS SELECT coalesce(a.addr, b.addr).city c, max_by(a.addr, a.id).zip z,
  (CASE WHEN a.id > 1 THEN b.addr END).zip y, try(element_at(filter(items, i -> i.qty > 1), 1)).sku s
FROM people a, people_copy b
=> CTAS fresh <- people people_copy
   c <- people.addr.city people_copy.addr.city
   z <- people.addr.zip
   y <- people_copy.addr.zip
   s <- people.items.sku

-- A lambda takes only the fields that it names
CREATE TABLE fresh AS SELECT transform(items, X -> x.sku) s, reduce(items, 0, (t, i) -> t + i.qty, t -> t) q,
  cardinality(items) n, addr IS NULL e FROM people
=> CTAS fresh <- people
   s <- people.items.sku
   q <- people.items.qty
   n <- people.items
   e <- people.addr

-- A struct that is flattened carries all its fields
INSERT INTO pairs SELECT json_format(CAST(addr AS JSON)), addr FROM people
=> INSERT pairs <- people
   k <- people.addr people.addr.city people.addr.zip
   v <- people.addr people.addr.city people.addr.zip

-- A struct whose fields are not listed feeds every field
INSERT INTO people_copy (addr) SELECT address FROM profiles
=> INSERT people_copy <- profiles
   addr <- profiles.address
   addr.city <- profiles.address
   addr.zip <- profiles.address

-- A field of what an unknown function makes of a struct
CREATE TABLE fresh AS SELECT tidy(addr).city c, id FROM people
=> CTAS fresh <- people
   id <- people.id
   c <- ?

-- UNNEST of rows, of a zip and of a map that the query built
CREATE TABLE fresh AS SELECT sku s, qty q, b, mv FROM people, customers c, UNNEST(items) i (sku, qty),
  UNNEST(zip(ARRAY[name], ARRAY[email])) z (a, b), UNNEST(map(ARRAY[c.id], ARRAY[country])) m (mk, mv)
=> CTAS fresh <- customers people
   s <- people.items.sku
   q <- people.items.qty
   b <- customers.email
   mv <- customers.country

-- A comma binds less tightly than USING
CREATE TABLE fresh (a, b, c, d, e) AS SELECT * FROM (SELECT id k, name FROM staff), pairs JOIN changes USING (k)
=> CTAS fresh <- changes pairs staff
   a <- staff.id
   b <- staff.name
   c <- changes.k pairs.k
   d <- pairs.v
   e <- changes.v

-- A branch of unknown width may feed any column
CREATE TABLE fresh AS SELECT id FROM staff UNION ALL SELECT * FROM elsewhere
=> CTAS fresh <- elsewhere staff
   id <- staff.id
   id <- ?

-- MATCH_RECOGNIZE with all rows
CREATE TABLE fresh (a, b, c, d, e) AS SELECT * FROM customers MATCH_RECOGNIZE (PARTITION BY country ORDER BY id
  MEASURES FINAL LAST(u.email) AS m ALL ROWS PER MATCH AFTER MATCH SKIP TO b PATTERN (a b+) SUBSET u = (a, b)
  DEFINE b AS b.id > PREV(b.id)) r
=> CTAS fresh <- customers
   a <- customers.country
   b <- customers.id
   c <- customers.email
   d <- customers.name
   e <- customers.email

-- An external function before WITH
CREATE TABLE fresh AS USING EXTERNAL FUNCTION scrub(v VARCHAR) RETURNS VARCHAR LAMBDA 'scrubber'
WITH c AS (SELECT id, name FROM staff) SELECT id, scrub(name) AS note FROM c
=> CTAS fresh <- staff
   id <- staff.id
   note <- staff.name

-- External functions in an INSERT
INSERT INTO pairs USING EXTERNAL FUNCTION a(v VARCHAR) RETURNS DECIMAL(9, 2) LAMBDA 'a',
EXTERNAL FUNCTION b(v INT) RETURNS INT SAGEMAKER 'b' SELECT a(name), b(id) FROM staff
=> INSERT pairs <- staff
   k <- staff.name
   v <- staff.id

-- A table function that leaves out columns
INSERT INTO pairs SELECT * FROM TABLE(exclude_columns(input => TABLE(staff), columns => DESCRIPTOR(boss)))
=> INSERT pairs <- staff
   k <- staff.id
   v <- staff.name

-- A query that is passed to another system
INSERT INTO pairs SELECT * FROM TABLE(pg.system.query(query => 'SELECT a, b FROM t'))
=> INSERT pairs <-
   k <- ?
   v <- ?

-- An expression that does not parse costs only its column
CREATE TABLE fresh AS SELECT id, upper(novel(name NEW SYNTAX 1)) n, CAST(boss INTO x) b FROM staff WHERE f(id OF A KIND)
=> CTAS fresh <- staff
   id <- staff.id
   n <- ?
   b <- ?

-- Unless it may name a table
CREATE TABLE fresh AS SELECT id FROM staff, (orders IN A NEW WAY)
=> unparsed

-- Hidden columns are no gap
CREATE TABLE fresh AS SELECT id, "$path" p, current_user u FROM staff
=> CTAS fresh <- staff
   id <- staff.id

-- Two fields may be those of an array's rows or of a map's values
CREATE TABLE fresh AS SELECT v.zip, mk, a FROM people, UNNEST(addr) m (mk, v), UNNEST(items) i (a, b)
=> CTAS fresh <- people
   zip <- people.addr.zip
   mk <- people.addr
   a <- people.items

-- A map of structs from the catalog beside one that the query built
CREATE TABLE fresh AS SELECT m['a'].zip FROM (SELECT addr m FROM people
  UNION ALL SELECT MAP(ARRAY[name], ARRAY[ROW(country, email)]) FROM customers)
=> CTAS fresh <- customers people
   zip <- customers.email people.addr.zip
