-- As pg_get_viewdef writes it [view pairs]
 SELECT c.id AS k, (sum(o.total))::numeric(10,2) AS v
   FROM (customers c LEFT JOIN orders o ON ((o.customer_id = c.id))) GROUP BY c.id;
=> CREATE_VIEW pairs <- customers orders
   k <- customers.id
   v <- orders.total

-- Joins in nested brackets [view pairs]
SELECT c.name AS k, r.amount AS v FROM ((customers c JOIN orders o ON (true)) JOIN refunds r ON (true))
=> CREATE_VIEW pairs <- customers orders refunds
   k <- customers.name
   v <- refunds.amount

-- Only unquoted names fold [view fresh]
SELECT "UserId", FullName, S.ID FROM "Mixed", STAFF s
=> CREATE_VIEW fresh <- Mixed staff
   UserId <- Mixed.UserId
   id <- staff.id
   fullname <- ?

-- Functions in FROM [view fresh]
SELECT e.val, t.tag FROM profiles p, orders o, LATERAL jsonb_each(p.attrs) e(key, val), LATERAL unnest(o.tags) t(tag)
=> CREATE_VIEW fresh <- orders profiles
   val <- profiles.attrs
   tag <- orders.tags

-- SELECT INTO
SELECT id, $x$ ; FROM orders $x$ AS note INTO fresh FROM staff
=> CTAS fresh <- staff
   id <- staff.id

-- Several columns in one assignment
UPDATE pairs SET (k, v) = (SELECT id, name FROM staff)
=> UPDATE pairs <- staff
   k <- staff.id
   v <- staff.name

-- JSON_TABLE [view fresh]
SELECT p.id, j.q, j.n, j."Z" FROM profiles p, LATERAL JSON_TABLE( p.attrs, '$[*]' AS json_table_path_0 PASSING p.address AS x
  COLUMNS ( n FOR ORDINALITY, q integer PATH '$."q"' DEFAULT 0 ON EMPTY,
  NESTED PATH '$."z"[*]' AS json_table_path_1 COLUMNS ( "Z" text PATH '$' WITHOUT WRAPPER KEEP QUOTES ) ) ERROR ON ERROR ) j;
=> CREATE_VIEW fresh <- profiles
   id <- profiles.id
   q <- profiles.address profiles.attrs
   Z <- profiles.address profiles.attrs

-- XMLTABLE [view fresh]
SELECT x.q, x.n FROM profiles p, LATERAL XMLTABLE(('/a'::text) PASSING (p.attrs) COLUMNS q integer PATH ('q'::text), n FOR ORDINALITY) x
=> CREATE_VIEW fresh <- profiles
   q <- profiles.attrs

-- A counter is no value, and ROWS FROM goes by position [view fresh]
SELECT e.val, e.n, r.b FROM profiles p, LATERAL jsonb_array_elements(p.attrs) WITH ORDINALITY e(val, n),
  LATERAL ROWS FROM(unnest(p.address), jsonb_object_keys(p.attrs)) r(a, b)
=> CREATE_VIEW fresh <- profiles
   val <- profiles.attrs
   b <- profiles.attrs

-- A function of the user's may read tables [view fresh]
SELECT s.id, r.total FROM staff s, LATERAL report_for(s.id) r(total)
=> CREATE_VIEW fresh <- staff
   id <- staff.id
   total <- staff.id
   total <- ?

-- One field of a row [view fresh]
SELECT (ROW(c.id, c.email)).f2 AS e, (c.*::customers).name AS n FROM customers c
=> CREATE_VIEW fresh <- customers
   e <- customers.email
   n <- customers.name

-- JSON constructors and bit strings, as they are stored [view fresh]
SELECT JSON_OBJECT('k' : s.name RETURNING json) AS o, JSON_QUERY((s.boss)::jsonb, '$' RETURNING jsonb WITHOUT WRAPPER KEEP QUOTES) AS q,
  (s.id)::bit varying(3) AS b FROM staff s
=> CREATE_VIEW fresh <- staff
   o <- staff.name
   q <- staff.boss
   b <- staff.id
