from django.urls import include, path

from reviewqueue.admin import site
from reviewqueue.api.root import api

urlpatterns = [
    path("", include("reviewqueue.web.urls")),
    path("api/v1/", api.urls),
    path("admin/", site.urls),
]

handler400 = "reviewqueue.web.errors.bad_request"
handler403 = "reviewqueue.web.errors.forbidden"
handler404 = "reviewqueue.web.errors.not_found"
handler500 = "reviewqueue.web.errors.server_error"
