"""Everyone at work on a real server while it is killed, and then a check of the seven guarantees.

`running` puts a run together. `programs`, `people` and `engines` do the work, over `network`, and
what they are told goes in the `journal`. `chaos` breaks the `deployment`. At the end, `checker`
holds the journal against the `state`, with the help of `erasures`, and `report` says what it found.
"""
