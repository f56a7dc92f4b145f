select c.*, n.name as country_name
from {{ ref('contacts') }} c
left join {{ ref('countries') }} n on n.code = c.country
where c.address <> 'nobody@example.com'
