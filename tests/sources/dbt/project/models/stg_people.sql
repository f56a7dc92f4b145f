{{ config(materialized='view') }}
select id, lower(email) as email, "FullName" as full_name, country from {{ source('crm', 'people') }}
