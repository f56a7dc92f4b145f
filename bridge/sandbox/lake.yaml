# The demo's lake: a web shop. A column is `NAME: TYPE` or `NAME: TYPE | COMMENT`.
# `job` is the Spark job that writes a table: each column comes from the first input that has one of its name, unless
# `derived` or `masked` says otherwise.
raw:
  description: Nightly exports, as they land in S3
  crawler: landing-crawler
  tables:
    customers:
      description: One row for each registered customer, exported from the shop every night
      partition: dt
      pii: [full_name, email, phone]
      columns:
        customer_id: bigint | The shop's customer number
        full_name: string | As entered at registration
        email: string | Where receipts and the newsletter go
        phone: string | For the courier, in E.164 form
        country: string | ISO 3166 code of the billing address
        loyalty_tier: string | bronze, silver or gold
        signed_up_at: timestamp | In UTC
    addresses:
      description: Delivery and billing addresses
      pii: [street]
      columns: {address_id: bigint, customer_id: bigint, street: string, city: string, country: string}
    orders:
      description: Orders as placed
      partition: dt
      columns: {order_id: bigint, customer_id: bigint, status: string, total: "decimal(12,2)", placed_at: timestamp}
    order_items:
      description: The lines of each order
      partition: dt
      columns: {order_id: bigint, sku: string, quantity: int, unit_price: "decimal(12,2)"}
    products:
      description: The catalogue
      columns: {sku: string, title: string, category: string, dimensions: "struct<width:int,height:int,depth:int>"}
    payments:
      description: Charges, from the payment provider
      partition: dt
      pii: [card_holder]
      columns: {payment_id: string, order_id: bigint, card_holder: string, amount: "decimal(12,2)"}
    refunds:
      description: Money paid back
      columns: {refund_id: string, payment_id: string, amount: "decimal(12,2)"}
    shipments:
      description: Parcels, from the couriers
      columns:
        shipment_id: string
        order_id: bigint
        courier: string
        recipient_phone: string | Added by the couriers, and tagged by nobody
        delivered_at: timestamp
    stock_levels:
      description: A daily count for each warehouse
      partition: dt
      columns: {sku: string, warehouse_id: int, on_hand: int}
    page_views:
      description: Clickstream
      partition: dt
      pii: [ip_address]
      columns: {session_id: string, url: string, ip_address: string, viewed_at: timestamp}
    support_tickets:
      description: Messages to customer service
      columns: {ticket_id: bigint, topic: string, message: string | What the customer wrote, closed_at: timestamp}
    reviews:
      description: Product reviews
      columns: {review_id: bigint, sku: string, stars: tinyint}

curated:
  description: Cleaned and de-duplicated by Spark
  tables:
    customers:
      description: Current customers, without duplicates or test accounts
      job: {name: clean_customers, inputs: [raw.customers], masked: {phone_hash: phone}}
      columns:
        customer_id: bigint | The shop's customer number
        full_name: string | Trimmed
        email: string | Lower-cased
        phone_hash: string | Salted SHA-256, for matching
        country: string | ISO 3166 code
        loyalty_tier: string | bronze, silver or gold
    orders:
      description: Every order in its latest state
      format: iceberg
      job: {name: merge_orders, inputs: [raw.orders]}
      columns: {order_id: bigint, customer_id: bigint, status: string, total: "decimal(12,2)", placed_at: timestamp}
    order_lines:
      description: Order lines with their products
      job: {name: build_order_lines, inputs: [raw.order_items, raw.products]}
      columns: {order_id: bigint, sku: string, category: string, quantity: int}
    payments:
      description: Settled payments
      job: {name: settle_payments, inputs: [raw.payments, raw.refunds], derived: {net_amount: amount}}
      columns: {payment_id: string, order_id: bigint, net_amount: "decimal(12,2)"}
    sessions:
      description: One row for each visit
      job: {name: sessionize, inputs: [raw.page_views], derived: {started_at: viewed_at}}
      columns: {session_id: string, started_at: timestamp}
    tickets:
      description: Tickets, without spam
      job: {name: clean_tickets, inputs: [raw.support_tickets]}
      columns: {ticket_id: bigint, topic: string, message: string, closed_at: timestamp}

reference:
  description: Small tables that people keep
  tags: {curated_by: finance}
  tables:
    countries: {description: ISO 3166, columns: {country: string, name: string, currency: string}}
    exchange_rates: {description: Daily rates to the euro, columns: {currency: string, day: date, rate: double}}
    warehouses: {description: Where stock is held, columns: {warehouse_id: int, city: string}}
    calendar: {description: Fiscal periods, columns: {day: date, fiscal_quarter: string, is_holiday: boolean}}
    couriers: {description: Delivery partners, columns: {courier: string, promised_days: int}}
    staff:
      description: Who works in customer service
      pii: [work_email]
      columns: {staff_id: int, work_email: string, team: string}

analytics:
  description: Athena views for dashboards and campaigns
  tables:
    newsletter:
      description: Who gets the loyalty newsletter
      owner: marketing
      view: SELECT customer_id, email, country, loyalty_tier FROM curated.customers
      columns: {customer_id: bigint, email: string, country: string, loyalty_tier: string}
    revenue_by_tier:
      description: What each loyalty tier spends
      owner: finance
      view: >-
        SELECT c.loyalty_tier, sum(o.total) AS revenue
        FROM curated.orders o JOIN curated.customers c ON c.customer_id = o.customer_id GROUP BY 1
      columns: {loyalty_tier: string, revenue: "decimal(38,2)"}
    daily_revenue:
      description: Settled revenue by day of order
      owner: finance
      view: >-
        SELECT date(o.placed_at) AS day, sum(p.net_amount) AS revenue
        FROM curated.orders o JOIN curated.payments p ON p.order_id = o.order_id GROUP BY 1
      columns: {day: date, revenue: "decimal(38,2)"}
    best_sellers:
      description: Units sold of each product
      owner: merchandising
      view: SELECT sku, category, sum(quantity) AS units FROM curated.order_lines GROUP BY 1, 2
      columns: {sku: string, category: string, units: bigint}
    open_tickets:
      description: The support queue
      owner: support
      view: SELECT ticket_id, topic, message FROM curated.tickets WHERE closed_at IS NULL
      columns: {ticket_id: bigint, topic: string, message: string}
    daily_visits:
      description: Visits by day
      owner: marketing
      view: SELECT date(started_at) AS day, count(session_id) AS visits FROM curated.sessions GROUP BY 1
      columns: {day: date, visits: bigint}
