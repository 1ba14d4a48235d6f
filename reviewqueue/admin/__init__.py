"""The auditors' site. It reads the tables that hold no private text, and changes nothing."""

from reviewqueue.admin.entries import DecisionAdmin, EventAdmin
from reviewqueue.admin.items import AdjudicationAdmin, CaseAdmin
from reviewqueue.admin.sites import AuditSite
from reviewqueue.models import AuditedAdjudication, AuditedCase, Decision, Event

site = AuditSite()
site.register(AuditedCase, CaseAdmin)
site.register(AuditedAdjudication, AdjudicationAdmin)
site.register(Decision, DecisionAdmin)
site.register(Event, EventAdmin)
