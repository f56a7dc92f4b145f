CREATE SCHEMA marts;
CREATE SCHEMA marts_history;
CREATE TABLE marts.countries (code text, name text);
CREATE TABLE marts.customers (customer_id integer, address text, address_hash text, country text, country_name text);
CREATE TABLE marts_history.people_history (id integer, email text, "FullName" text, phone text, country text, updated_at timestamp without time zone, dbt_scd_id text, dbt_updated_at timestamp without time zone, dbt_valid_from timestamp without time zone, dbt_valid_to timestamp without time zone);
CREATE TABLE marts.revenue_by_customer (address text, pseudonym text, total numeric, last_order timestamp without time zone);
CREATE VIEW marts.stg_people AS SELECT id,
    lower(email) AS email,
    "FullName" AS full_name,
    country
   FROM raw.people;
