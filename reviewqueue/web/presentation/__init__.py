"""Turning stored items into what a reviewer needs to see. No rules, and no writes."""
