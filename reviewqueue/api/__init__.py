"""The HTTP API. It checks a token's rights and a request's shape, then calls the domain."""
