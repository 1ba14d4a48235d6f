// The stage: one decision at a time, and only on an item that is on screen.

const stage = document.getElementById("main");
const announcer = document.getElementById("announcer");
const { dataset: page } = document.body;
let requests = 0;

const changesTheStage = ({ requestConfig }) => requestConfig.elt.matches(".dock form:not(#lease)");

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!changesTheStage(event.detail)) return;
  if ("busy" in page) return event.preventDefault();
  page.busy = "";
  const mine = ++requests;
  // Frames run just before they are painted, so the task after one starts with the item visible.
  const whenPainted = () => requestAnimationFrame(() => setTimeout(() => mine === requests && delete page.busy));
  const dimming = setTimeout(() => stage.classList.add("slow"), 300);
  event.detail.xhr.addEventListener("loadend", () => {
    clearTimeout(dimming);
    stage.classList.remove("slow");
    whenPainted();
  });
});

// The second half of a double click would land on the next item's button.
stage.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".dock button, [form=decide]")) event.preventDefault();
});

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
