from django.urls import path

from reviewqueue.web.team import people, programs, rules

urlpatterns = [
    path("", people.everyone, name="settings"),
    path("members/<int:pk>/", people.one, name="member"),
    path("members/<int:pk>/remove/", people.remove, name="remove_member"),
    path("members/<int:pk>/reset/", people.reset, name="reset_member"),
    path("invitations/<int:pk>/revoke/", people.revoke_invitation, name="revoke_invitation"),
    path("tokens/", programs.every_token, name="tokens"),
    path("tokens/<int:pk>/revoke/", programs.revoke, name="revoke_token"),
    path("policy/", rules.edit, name="policy"),
    path("pause/", rules.switch, {"paused": True}, name="pause"),
    path("resume/", rules.switch, {"paused": False}, name="resume"),
]
