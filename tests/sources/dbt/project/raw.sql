CREATE SCHEMA raw;
CREATE TABLE raw.people (id int, email text, "FullName" text, phone text, country text, updated_at timestamp);
CREATE TABLE raw.orders (id int, person_id int, amount numeric, placed_at timestamp);
COMMENT ON COLUMN raw.people.phone IS 'In E.164 form';
