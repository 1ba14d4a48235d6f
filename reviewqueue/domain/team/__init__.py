"""Who may come in: tenants and their policy, accounts, members, and programs' tokens."""
