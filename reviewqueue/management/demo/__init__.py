"""The demo's two tenants. Every person, company and figure in them is invented."""

from reviewqueue.management.demo.loading import PEOPLE, load

__all__ = ["PEOPLE", "load"]
