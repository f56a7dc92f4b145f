version: 2
groups:
  - name: finance
    owner: {email: finance@example.com}
sources:
  - name: crm
    schema: raw
    config:
      meta: {system: crm}
    tables:
      - name: people
        description: Everyone who has signed up
        columns:
          - name: Email
            description: Where we write to
            config:
              meta: {contains_pii: true}
          - name: FullName
            quote: true
            config:
              tags: [personal]
          - name: phone
            description: A number to call
      - name: orders
models:
  - name: customers
    description: One row for each customer
    config:
      tags: [nightly]
      meta:
        owner: growth
        privacy: {level: high, laws: [gdpr, ccpa]}
    columns:
      - name: customer_id
        description: The key
        data_tests: [not_null]
  - name: revenue
    config:
      group: finance
seeds:
  - name: countries
    description: ISO 3166 codes
