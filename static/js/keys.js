// Keys. Each presses the control that names it in `data-key`, so a key can do nothing that a
// button on screen could not.

const keysOn = document.getElementById("keys-on");
if (keysOn) {
  keysOn.checked = localStorage.keys !== "off";
  keysOn.addEventListener("change", () => (localStorage.keys = keysOn.checked ? "on" : "off"));
}

function nameOf(event) {
  // On a keyboard for another script, go by the key's place.
  if (/^\P{ASCII}$/u.test(event.key) && /^Key[A-Z]$/.test(event.code)) {
    return event.shiftKey ? "" : event.code.at(-1).toLowerCase();
  }
  return event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key;
}

function whileTyping(event) {
  if (event.key === "Escape" && !event.target.closest("[popover]")) event.target.blur();
  if (event.key !== "Enter" || !event.target.matches("textarea")) return;
  const plain = event.target.matches("[data-enter-submits]") && !event.shiftKey;
  if (plain || event.ctrlKey || event.metaKey) {
    event.preventDefault();
    event.target.form?.requestSubmit();
  }
}

document.addEventListener("keydown", (event) => {
  // Safari ends a composition before the Enter that confirmed it, and marks that Enter with 229.
  if (event.isComposing || event.keyCode === 229 || !event.key) return;
  const { target } = event;
  if (event.repeat && event.key === "Enter" && target.matches("button, [data-enter-submits]")) {
    return event.preventDefault();
  }
  if (target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    return whileTyping(event);
  }
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  if (event.ctrlKey || event.altKey || event.metaKey || !keysOn?.checked) return;
  if (document.body.dataset.busy === "waiting" || document.querySelector(":popover-open, .menu[open]")) return;
  if (event.key === "Enter" && target.matches("a, button, summary, input")) return;

  const key = nameOf(event);
  const shortcut = new CustomEvent("shortcut", { detail: { key, repeat: event.repeat }, cancelable: true });
  if (!document.dispatchEvent(shortcut)) return event.preventDefault();
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

// The key that opened a panel may still be down, and must not type into it.
let opener = null;
document.addEventListener("shortcut", ({ detail }) => (opener = detail.key));
document.addEventListener("keyup", () => (opener = null));
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.target.matches("textarea, input") && nameOf(event) === opener) {
    event.preventDefault();
  }
});
