{{ config(materialized='incremental', alias='revenue_by_customer', unique_key='address') }}
select c.address, md5(c.address) as pseudonym, sum(o.amount) as total, max(o.placed_at) as last_order
from {{ ref('customers') }} c
join {{ source('crm', 'orders') }} o on o.person_id = c.customer_id
{% if is_incremental() %}
where o.placed_at > (select max(last_order) from {{ this }})
{% endif %}
group by c.address
