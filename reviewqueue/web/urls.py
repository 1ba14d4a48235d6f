from django.urls import URLPattern, URLResolver, include, path

from reviewqueue.web.insights.views import insights
from reviewqueue.web.views import bulk, home, inbox, items, monitoring, reviewing

tenant_patterns: list[URLPattern | URLResolver] = [
    path("", inbox.inbox, name="inbox"),
    path("bridges/", inbox.bridges, name="bridges"),
    path("bulk/", bulk.decide, name="bulk"),
    path("review/", reviewing.review, name="review"),
    path("review/undo/", reviewing.undo, name="undo"),
    path("review/dismiss/", reviewing.dismiss, name="dismiss"),
    path("review/renew/", reviewing.renew, name="renew"),
    path("review/leave/", reviewing.leave, name="leave"),
    path("review/end/", reviewing.end_of_round, name="end_of_round"),
    path("items/<int:pk>/", items.item, name="item"),
    path("items/<int:pk>/comment/", items.comment, name="comment"),
    path("items/<int:pk>/hand-over/", items.hand_over, name="hand_over"),
    path("items/<int:pk>/withdraw/", items.withdraw, name="withdraw"),
    path("items/<int:pk>/release/", items.release, name="release"),
    path("items/<int:pk>/redeliver/", items.redeliver, name="redeliver"),
    path("insights/", insights, name="insights"),
    path("settings/webhooks/", include("reviewqueue.web.webhooks.urls")),
    path("settings/", include("reviewqueue.web.team.urls")),
    path("audit/", include("reviewqueue.web.audit.urls")),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("healthz", monitoring.healthz, name="health"),
    path("metrics", monitoring.prometheus, name="metrics"),
    path("t/<slug:tenant>/", include(tenant_patterns)),
    path("", include("reviewqueue.web.accounts.urls")),
]
