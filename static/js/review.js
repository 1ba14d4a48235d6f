// The stage: one decision at a time, and only on an item that is on screen.

const stage = document.getElementById("main");
const announcer = document.getElementById("announcer");
const { dataset: page } = document.body;
let requests = 0;

const changesTheStage = ({ requestConfig }) => requestConfig.elt.matches(".dock form:not(#lease)");

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!changesTheStage(event.detail)) return;
  if (!mayGo(event.detail.requestConfig.elt)) return event.preventDefault();
  page.busy = "waiting";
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
  return !page.busy || (page.busy === "glance" && id === "undo");
}

// The style sheet times the glance, since it must stop clicks without this script too.
async function freeAfterAGlance(request) {
  if (request !== requests) return;
  page.busy = "glance";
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
    const { url } = stage.querySelector("[data-url]").dataset;
    if (url !== location.pathname) history.replaceState(null, "", url);
    arrive();
    scrollTo(0, 0);
  } else if (target.id === "history") {
    document.getElementById("comment")?.blur(); // so that the keys decide again
  }
});

function arrive() {
  document.querySelector(".messages")?.toggleAttribute("hidden", requests > 0);
  stage.querySelector("h1").focus({ preventScroll: true });
  stage.querySelector("[data-reopen]")?.showPopover();
}
arrive();

addEventListener("pagehide", () => {
  const lease = document.getElementById("lease");
  if (lease) navigator.sendBeacon(lease.dataset.leave, new FormData(lease));
});
