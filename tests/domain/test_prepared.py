from datetime import timedelta

from reviewqueue.models import Item
from reviewqueue.models.prepared import Prepared
from tests.support import build


def arrived(tenant, since, public_id):
    return Item.objects.filter(tenant=tenant, created_at__gte=since, public_id__gte=public_id)


def test_a_prepared_query_answers_as_its_queryset_does_for_each_set_of_values(tenant, other_tenant):
    items = [
        build.case(each, case_id=name) for each in (tenant, other_tenant) for name in ("a", "%s'")
    ]
    prepared = Prepared(arrived)
    tick = timedelta(microseconds=1)
    sizes = []

    for item in items:
        for values in (
            (item.tenant, item.created_at, ""),
            (item.tenant, item.created_at + tick, "%s'"),
        ):
            expected = sorted(arrived(*values).values_list("pk", "created_at", "evidence_refs"))
            found = [(it.pk, it.created_at, it.evidence_refs) for it in prepared.objects(*values)]
            assert (sorted(found), prepared.count(*values)) == (expected, len(expected))
            sizes.append(len(found))

    assert sizes == [2, 1, 1, 0] * 2
