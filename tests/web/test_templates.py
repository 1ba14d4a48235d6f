import re
from pathlib import Path

TEMPLATES = Path(__file__).parents[2] / "templates"


def test_a_button_outside_its_form_says_that_it_submits():
    """Or htmx sends the value of whichever button was pressed before it, or none."""
    markup = "".join(path.read_text() for path in TEMPLATES.rglob("*.html"))
    buttons = re.findall(r'<button[^>]* form="[^>]*>', markup)

    assert buttons
    assert [button for button in buttons if 'type="submit"' not in button] == []
