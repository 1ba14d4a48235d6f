from django.test import Client

from tests.support import build


class Api:
    """The API as one token sees it, without a server."""

    def __init__(self, tenants, *scopes, name="default"):
        tenants = tenants if tenants is None or isinstance(tenants, list) else [tenants]
        token = build.token(tenants, *scopes, name=name)
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def get(self, path, **params):
        return self.client.get(f"/api/v1{path}", params)

    def post(self, path, body=None, *, key=None):
        headers = {"Idempotency-Key": key} if key else {}
        return self.client.post(f"/api/v1{path}", body, "application/json", headers=headers)


def refusal(response):
    return response.status_code, response.json()["code"]
