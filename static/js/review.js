// The stage: one decision at a time, and only on an item that is on screen.

const stage = document.getElementById("main");
const announcer = document.getElementById("announcer");
const { dataset: page } = document.body;
let requests = 0;
let undoWanted = false;

const changesTheStage = ({ requestConfig }) => requestConfig.elt.matches(".dock form:not(#lease)");

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!changesTheStage(event.detail)) return;
  if (!mayGo(event.detail.requestConfig.elt)) return event.preventDefault();
  page.busy = "waiting";
  undoWanted = false;
  const mine = ++requests;
  const dimming = setTimeout(() => stage.classList.add("slow"), 300);
  event.detail.xhr.addEventListener("loadend", () => {
    clearTimeout(dimming);
    stage.classList.remove("slow");
    // Frames run just before they are painted, so the task after one starts with the item visible.
    requestAnimationFrame(() => setTimeout(freeAfterAGlance, 0, mine));
  });
});

function mayGo({ id }) {
  // With an edit open, Approve would send the original.
  if (id === "decide" && stage.querySelector(":popover-open")) return false;
  if (id === "decide" && pointToClosedEdit()) return false;
  if (id === "undo") {
    return page.busy !== "waiting" && (!holdsADraft() || confirm("Undo, and lose what you have typed here?"));
  }
  return !page.busy && !pointToUnsentComment();
}

function pointToClosedEdit() {
  if (!stage.querySelector("[name=edit][data-draft]")) return false;
  stage.querySelector("#unapproved p").focus();
  return true;
}

function pointToUnsentComment() {
  const comment = stage.querySelector(".comment:not(.htmx-request) textarea");
  if (!comment?.value.trim()) return false;
  stage.querySelector(":popover-open")?.hidePopover();
  comment.focus();
  trouble.dataset.urgent = "";
  trouble.textContent = "Nothing was decided, because your comment would be lost. Send it or clear it first.";
  return true;
}

// Browsers differ on when a field that is hidden in mid-edit becomes :user-valid.
stage.addEventListener("input", ({ target }) => target.name === "edit" && (target.dataset.draft = ""));

// A character that is no key here starts a word meant for some field, and its letters must not decide.
const PAUSE_IN_TYPING = 700;
let typedAt = -Infinity;
document.addEventListener("keydown", (event) => {
  const { key, target, timeStamp } = event;
  if (key?.length !== 1 || event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.repeat || target.matches("textarea, input")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(nameOf(event))}"]`);
  if (timeStamp - typedAt < PAUSE_IN_TYPING || !(control || key === " ")) typedAt = timeStamp;
  if (typedAt === timeStamp) return event.stopPropagation();
  // Other keys are dropped while a decision is on its way, but its undo waits for it.
  undoWanted ||= page.busy === "waiting" && nameOf(event) === "u" && keysOn.checked;
}, { capture: true });

// The style sheet times the glance, since it must stop clicks without this script too.
async function freeAfterAGlance(request) {
  if (request !== requests) return;
  page.busy = "glance";
  // After a failure, the button on screen is that of the decision before.
  if (undoWanted && !("urgent" in trouble.dataset)) stage.querySelector("#notices [form=undo]")?.click();
  await Promise.allSettled(stage.querySelector("#decide button")?.getAnimations().map((each) => each.finished) ?? []);
  if (request === requests) delete page.busy;
}

// After every other change to the page, since scrolling and focusing lay it out.
document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target === stage || target.id === "notices") {
    const news = [...stage.querySelectorAll("[data-announce]")];
    announcer.textContent = news.map((each) => each.textContent).join(" ");
  }
  if (target === stage) {
    arrive();
    scrollTo(0, 0);
  } else if (target.id === "history") {
    document.getElementById("comment")?.blur(); // so that the keys decide again
  }
});

function arrive() {
  const { url } = stage.querySelector("[data-url]").dataset;
  if (url !== location.pathname) history.replaceState(null, "", url);
  document.querySelector(".messages")?.toggleAttribute("hidden", requests > 0);
  stage.querySelector("h1").focus({ preventScroll: true });
  stage.querySelector("[data-reopen]")?.showPopover();
}
arrive();

// The link that discards an edit loads the page again, and need not ask about that edit.
stage.addEventListener("click", ({ target }) => {
  if (!target.matches("#unapproved a")) return;
  const edit = stage.querySelector("[name=edit]");
  edit.value = edit.defaultValue;
  delete edit.dataset.draft;
});
addEventListener("beforeunload", (event) => holdsADraft() && event.preventDefault());

addEventListener("pagehide", () => {
  const lease = document.getElementById("lease");
  if (lease) navigator.sendBeacon(lease.dataset.leave, new FormData(lease));
});
