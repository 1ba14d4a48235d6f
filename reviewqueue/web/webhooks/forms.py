from django import forms
from django.utils.html import format_html

from reviewqueue.domain.webhooks import endpoints
from reviewqueue.models import Message
from reviewqueue.web.forms import IdField
from reviewqueue.web.refusing import DomainForm

TOPIC = '<code>{}</code> <span class="quiet">{}</span>'


class WebhookForm(DomainForm):
    url = forms.CharField(
        label="Address",
        help_text="Each event is posted here as signed JSON, which never holds an item's text.",
        widget=forms.TextInput({"inputmode": "url", "autocomplete": "off", "spellcheck": "false"}),
    )
    topics = forms.MultipleChoiceField(
        label="Events",
        choices=[(each, format_html(TOPIC, each.value, each.label)) for each in endpoints.TOPICS],
        initial=endpoints.TOPICS,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


class EditForm(WebhookForm):
    enabled = forms.BooleanField(
        label="Send events",
        required=False,
        help_text="While this is off, new events are not kept for it.",
    )


class RotationForm(DomainForm):
    at_once = forms.BooleanField(
        label="Stop using the old secret at once",
        required=False,
        help_text="Otherwise both sign each message for 24 hours, while you update the receiver.",
    )


class ReplayForm(forms.Form):
    message = IdField(required=False)


class LogFilter(forms.Form):
    state = forms.ChoiceField(choices=Message.State.choices, required=False)
    after = forms.CharField(required=False)
