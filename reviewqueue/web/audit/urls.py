from django.urls import path

from reviewqueue.web.audit import erasure, trail

urlpatterns = [
    path("", trail.audit, name="audit"),
    path("verifications/<int:pk>/", trail.verification, name="audit_verification"),
    path("checkpoint/", trail.checkpoint, name="audit_checkpoint"),
    path("export/", trail.export, name="audit_export"),
    path("evaluation-set/", trail.evaluation_set, name="evaluation_set"),
    path("erase/", erasure.erase, name="erase"),
]
