snapshots:
  - name: people_history
    relation: source('crm', 'people')
    config:
      schema: history
      unique_key: id
      strategy: timestamp
      updated_at: updated_at
