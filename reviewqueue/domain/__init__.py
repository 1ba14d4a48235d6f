"""The rules, a module per job.

A change of state is one function and one short transaction: it takes its tenant's lock
(`locking`), checks the state table (`transitions`), changes the item and appends to the ledger
(`settling`). What it will not do, it says by raising a `refusals.Refusal`.
"""
