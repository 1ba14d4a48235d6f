from django.urls import path

from reviewqueue.web.webhooks import views

urlpatterns = [
    path("", views.every_webhook, name="webhooks"),
    path("<int:pk>/", views.log, name="webhook"),
    path("<int:pk>/edit/", views.edit, name="edit_webhook"),
    path("<int:pk>/rotate/", views.rotate, name="rotate_webhook"),
    path("<int:pk>/remove/", views.remove, name="remove_webhook"),
    path("<int:pk>/test/", views.test, name="test_webhook"),
    path("<int:pk>/replay/", views.replay, name="replay_webhook"),
]
