import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from reviewqueue.domain.actors import OPERATOR
from reviewqueue.domain.audit import checkpoints, erasing, verifying
from reviewqueue.domain.audit.erasing import Criteria
from reviewqueue.models import Item, PendingScrub, Verification
from tests.audit.story import SECRET
from tests.support import build


def url(name, *args):
    return reverse(name, args=["acme", *args])


@pytest.mark.parametrize(
    ("who", "trail", "text"),
    [("manager", 200, 200), ("auditor", 200, 403), ("reviewer", 403, 403), ("outsider", 404, 404)],
)
def test_auditors_get_the_trail_and_only_managers_the_text(request, story, who, trail, text):
    client = build.signed_in(request.getfixturevalue(who))
    for name in ("audit", "audit_checkpoint", "audit_export"):
        response = client.get(url(name))
        assert (response.status_code, SECRET.encode() in response.getvalue()) == (trail, False)
    response = client.post(url("evaluation_set"))
    assert (response.status_code, SECRET.encode() in response.getvalue()) == (text, text == 200)
    assert client.post(url("erase"), {"id": "pending"}).status_code == text


def test_a_downloaded_checkpoint_later_shows_a_cut_tail(tenant, unguarded, as_manager):
    as_manager.get(url("audit_export"))  # an event, which no item would miss
    kept = as_manager.get(url("audit_checkpoint")).getvalue()
    unguarded(f"DELETE FROM LEDGER WHERE sequence = {json.loads(kept)['sequence']}")
    page = as_manager.post(url("audit"), {"checkpoint": SimpleUploadedFile("kept", kept)}).url
    assert "Verifying</span>" in as_manager.get(page).text
    verifying.run_requested()
    assert "has been cut off" in as_manager.get(page).text
    assert "Altered" in build.signed_in(build.auditor()).get(reverse("admin:index")).text


def test_asking_twice_verifies_once(as_manager):
    assert as_manager.post(url("audit")).url == as_manager.post(url("audit")).url


def test_another_tenants_verification_is_not_found(as_manager, other_tenant):
    theirs = Verification.objects.create(tenant=other_tenant)
    assert as_manager.get(url("audit_verification", theirs.pk)).status_code == 404


def test_a_file_that_is_not_this_tenants_checkpoint_is_refused(as_manager, other_tenant):
    theirs = json.dumps(checkpoints.now(other_tenant).as_json())
    files = {
        theirs.encode(): "no checkpoint of this tenant",
        theirs.encode("utf-16"): "not UTF-8",
        b"\n": "is empty",
        b"\n[1]": "line 2 is not",
    }
    for content, why in files.items():
        response = as_manager.post(url("audit"), {"checkpoint": SimpleUploadedFile("f", content)})
        assert (response.status_code, why in response.text) == (422, True)
    assert not Verification.objects.exists()


def test_a_backwards_period_is_refused(as_manager):
    period = {"since": "2026-03-02", "until": "2026-03-01"}
    assert as_manager.get(url("audit_export"), period).status_code == 422
    assert as_manager.post(url("evaluation_set"), period).status_code == 422


def test_erasing_takes_a_posted_confirmation(tenant, as_manager):
    item = build.case(tenant, case_id="a/b c")
    linked = as_manager.get(url("erase"), {"id": "a/b c", "newest": item.pk})
    asked = as_manager.post(url("erase"), {"id": "a/b c"})
    assert [each.context["preview"].listed for each in (linked, asked)] == [[item], [item]]
    assert build.fresh(item).erased_at is None
    done = as_manager.post(url("erase"), {"id": "a/b c", "newest": item.pk}, follow=True)
    assert "Erased the content of 1 item." in done.text
    assert build.fresh(item).erased_at


@pytest.mark.skipif(connection.vendor != "sqlite", reason="nothing is owed on PostgreSQL")
def test_only_the_tenant_that_erased_is_told_of_the_scrub(manager, outsider):
    def erase(member):
        item = build.case(member.tenant)
        erasing.erase(member.tenant, Criteria(id=item.public_id), by=OPERATOR, newest=item.pk)

    def told(member):
        page = build.signed_in(member).get(reverse("audit", args=[member.tenant.slug]))
        return "its last traces" in page.text

    erase(outsider)
    PendingScrub.objects.all().delete()  # as the scrub does
    erase(manager)
    assert (told(manager), told(outsider)) == (True, False)


@pytest.mark.parametrize("fields", [{}, {"older_than": "90"}, {"id": "x", "older_than": "soon"}])
def test_a_blank_or_bad_form_erases_nothing(tenant, as_manager, fields):
    item = build.case(tenant, case_id="x")
    assert as_manager.post(url("erase"), fields | {"newest": item.pk}).status_code == 422
    assert not Item.objects.exclude(erased_at=None).exists()
