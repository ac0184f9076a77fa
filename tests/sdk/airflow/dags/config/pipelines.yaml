defaults: {retries: 1, owner: growth}
pipelines:
  - name: crm
    schedule: "15 3 * * *"
    tables:
      - {name: accounts}
      - {name: contacts, after: [accounts]}
  - name: billing
    schedule: "@hourly"
    tables:
      - {name: invoices}
