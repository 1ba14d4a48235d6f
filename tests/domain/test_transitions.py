"""Every action from every status, against the table as the manual gives it."""

import pytest

from reviewqueue.domain.locking import locked
from reviewqueue.domain.refusals import Refusal
from reviewqueue.domain.settling import Step, settle
from reviewqueue.models import Action, Decision, Item, Kind, Status
from tests.support import build

TABLE = {
    ("case", "pending", "approve"): "approved",
    ("case", "pending", "reject"): "rejected",
    ("case", "pending", "request_retry"): "retry_requested",
    ("case", "approved", "release"): "released",
    ("case", "pending", "expire"): "expired",
    ("case", "pending", "withdraw"): "withdrawn",
    ("case", "approved", "withdraw"): "withdrawn",
    ("case", "pending", "edit"): "pending",
    ("case", "pending", "vote"): "pending",
    ("case", "pending", "settle_elsewhere"): "settled_elsewhere",
    ("case", "approved", "release_elsewhere"): "released",
    ("case", "settled_elsewhere", "release_elsewhere"): "released",
    ("adjudication", "pending", "challenger"): "affirmed",
    ("adjudication", "pending", "incumbent"): "denied",
    ("adjudication", "pending", "abstain"): "abstained",
    ("adjudication", "pending", "expire"): "expired",
    ("adjudication", "pending", "withdraw"): "withdrawn",
    ("adjudication", "pending", "vote"): "pending",
    ("adjudication", "pending", "settle_elsewhere"): "settled_elsewhere",
}


@pytest.mark.parametrize("kind", Kind)
def test_only_the_tables_moves_are_possible_and_each_is_recorded(tenant, kind):
    item = build.case(tenant) if kind == Kind.CASE else build.conflict(tenant)
    statuses = [each for each in Status if kind == Kind.CASE or each != Status.APPROVED]
    moves = {}
    for status in statuses:
        for action in Action:
            Item.objects.filter(pk=item.pk).update(status=status)
            try:
                with locked(tenant.pk):
                    settle(tenant, [Step(build.fresh(item), action, build.PROGRAM)])
                moves[kind, status, action] = build.fresh(item).status
            except Refusal:
                assert build.fresh(item).status == status

    assert moves == {move: target for move, target in TABLE.items() if move[0] == kind}
    assert Decision.objects.count() == len(moves)
