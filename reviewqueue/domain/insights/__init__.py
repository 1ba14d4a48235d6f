"""How the queue is doing, at a cost that does not grow with its history.

The worker counts each arrival and ledger entry once (`counting`) into hours, days and months
(`rolling`), and a page adds up at most thirty of those (`reporting`).
"""
