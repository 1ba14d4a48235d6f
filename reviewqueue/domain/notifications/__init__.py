"""Telling people, in their chat or mail, that the queue needs them.

The worker looks for `news` rather than being handed it, so intake and deciding pay nothing.
"""
