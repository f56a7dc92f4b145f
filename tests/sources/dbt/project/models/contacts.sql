{{ config(materialized='ephemeral') }}
select id as customer_id, email as address, md5(email) as address_hash, country from {{ ref('stg_people') }}
