-- Expanded view text [view pairs]
SELECT `orders`.`id` AS `k`, `s`.`v` FROM `shop`.`orders` LATERAL VIEW explode(`orders`.`tags`) `s` AS `v`
=> CREATE_VIEW pairs <- orders
   k <- orders.id
   v <- orders.tags

-- STORED AS is not the start of the query
CREATE TABLE fresh ROW FORMAT DELIMITED FIELDS TERMINATED BY '\;' STORED AS TEXTFILE AS SELECT id FROM staff
=> CTAS fresh <- staff
   id <- staff.id

-- Static partitions only
INSERT OVERWRITE TABLE daily PARTITION (region = 'eu', dt = '2026') SELECT * FROM refunds
=> INSERT daily <- refunds
   k <- refunds.order_id
   v <- refunds.amount

-- Dynamic partitions
INSERT INTO TABLE daily PARTITION (region, dt) SELECT * FROM customers DISTRIBUTE BY country SORT BY id
=> INSERT daily <- customers
   k <- customers.id
   v <- customers.name
   region <- customers.email
   dt <- customers.country

-- Multi-insert from a subquery, with a directory
FROM (SELECT id, name FROM staff) s INSERT OVERWRITE TABLE pairs SELECT s.* INSERT OVERWRITE DIRECTORY 'hdfs://nn:8020/out' SELECT id
=> INSERT pairs <- staff
   k <- staff.id
   v <- staff.name
=> INSERT hdfs://nn:8020/out <- staff

-- Multi-insert from a join
FROM orders o JOIN refunds r ON o.id = r.order_id INSERT INTO TABLE pairs SELECT dt, amount
=> INSERT pairs <- orders refunds
   k <- orders.dt
   v <- refunds.amount

-- A local directory is nowhere
INSERT OVERWRITE LOCAL DIRECTORY '/tmp/out' SELECT * FROM orders
=> nothing

-- LOAD DATA, with keys in the path
LOAD DATA INPATH 's3a://KEY:SECRET@in/day' OVERWRITE INTO TABLE daily PARTITION (dt = '1')
=> LOAD daily <- s3a://in/day

-- Chained lateral views
CREATE TABLE fresh AS SELECT b FROM orders LATERAL VIEW explode(tags) x AS t LATERAL VIEW json_tuple(t, 'a', 'b') j AS a, b
=> CTAS fresh <- orders
   b <- orders.tags

-- A script's outputs are unknown
INSERT INTO TABLE pairs SELECT TRANSFORM (id, name) USING 'cat' AS (k, v) FROM staff
=> INSERT pairs <- staff
   k <- ?
   v <- ?

-- A semi join's columns do not make a name ambiguous
CREATE TABLE fresh AS SELECT id FROM staff LEFT SEMI JOIN orders ON staff.id = orders.id
=> CTAS fresh <- orders staff
   id <- staff.id

-- A view with commented columns
CREATE VIEW IF NOT EXISTS fresh (a COMMENT 'x, y', `b c`) COMMENT 'z' AS SELECT id, hash(name) FROM staff
=> CREATE_VIEW fresh <- staff
   a <- staff.id
   b c <~ staff.name

-- Settings and a temporary table
SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TEMPORARY TABLE t AS SELECT * FROM refunds;
INSERT INTO TABLE pairs SELECT amount, order_id FROM t
=> INSERT pairs <- refunds
   k <- refunds.amount
   v <- refunds.order_id

-- A table rewritten from itself
INSERT OVERWRITE TABLE pairs SELECT DISTINCT * FROM pairs
=> nothing

-- LIKE copies no data
CREATE TABLE fresh LIKE orders
=> nothing

-- Rename
ALTER TABLE scratch RENAME TO archive.old
=> RENAME lake/archive/old <- scratch
   * <- ?

-- A variable in a source's name
INSERT INTO TABLE pairs SELECT * FROM ${db}.changes
=> unparsed

-- A variable in the target's name
CREATE TABLE fresh_${day} AS SELECT * FROM changes
=> unparsed
