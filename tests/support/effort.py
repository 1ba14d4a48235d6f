import os


def effort(*, quick, full):
    """How many random rounds a test makes: a few for `make test`, and all of them in CI."""
    return full if os.environ.get("CI") == "true" else quick
