import pytest

from reviewqueue.models import Item, writing


def columns(item):
    return {name: value for name, value in vars(item).items() if name != "_state"}


def test_a_new_row_is_what_the_model_would_have_made(tenant):
    given = {"tenant_id": tenant.pk, "created_at": tenant.created_at, "updated_at": None}
    one, another = (writing.new(Item, **given) for _ in range(2))

    assert columns(one) == columns(Item(**given))
    assert one.evidence_refs is not another.evidence_refs


def test_a_misspelt_column_is_refused():
    with pytest.raises(TypeError, match="prority"):
        writing.new(Item, prority=1)


def test_each_of_many_rows_is_given_its_own_key(tenant):
    names = [str(number) for number in range(2 * writing.ROWS + 1)]
    items = [writing.new(Item, tenant_id=tenant.pk, public_id=name) for name in names]

    writing.insert(items)

    assert dict(Item.objects.values_list("pk", "public_id")) == {
        it.pk: it.public_id for it in items
    }


@pytest.mark.parametrize("text", ["null", "{}", "'); --", '%s "\\u0000" \\ \r\n\x1f é 🙏 '])
def test_a_row_reads_back_as_it_was_written(tenant, text):
    item = writing.new(
        Item,
        tenant_id=tenant.pk,
        reason=text,
        evidence_refs=[text],
        score=0.1 + 0.2,
        threshold=1e300,
    )

    writing.insert([item])

    assert columns(Item.objects.get()) == columns(item)
