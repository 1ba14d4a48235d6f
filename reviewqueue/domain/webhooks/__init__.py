"""Telling a tenant's programs of changes, to the Standard Webhooks specification.

A change writes its messages in its own transaction (`outbox`). The worker gives each receiver a
thread (`dispatching`), which signs and posts them (`sending`, `signing`, `transport`).
"""
