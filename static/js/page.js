// What every page needs: local times, copying, countdowns, and word of a failed request.

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "full", timeStyle: "long" });
const brief = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const trouble = document.getElementById("trouble");

// htmx stores the address even with its history off, and that can hold a search or an invitation.
try {
  sessionStorage.removeItem("htmx-current-path-for-history");
} catch {} // storage is blocked

function enliven(root) {
  for (const time of root.querySelectorAll("time[data-absolute]")) {
    time.textContent = brief.format(new Date(time.dateTime));
  }
  for (const passing of [root, ...root.querySelectorAll("[data-seconds]")]) {
    if (passing.dataset?.seconds) setTimeout(pass, passing.dataset.seconds * 1000, passing);
  }
}

// It lingers unseen, or a tap that just missed Undo would press whatever lies under it.
function pass(element) {
  element.classList.add("passed");
  setTimeout(() => element.remove(), 1000);
}

enliven(document);
document.addEventListener("htmx:load", ({ target }) => target !== document.body && enliven(target));

document.addEventListener("pointerover", ({ target }) => {
  if (target.matches("time")) target.title = exact.format(new Date(target.dateTime));
});

// The second half of a double click would decide the next item, or replace the first one's answer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form?.method === "post") event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  source.select?.(); // all that can be done where there is no clipboard API, as on plain HTTP
  const { encoded } = source.dataset; // a text area turns CRLF into LF
  await navigator.clipboard?.writeText(encoded ? decodeURIComponent(encoded) : (source.value ?? source.textContent));
  button.textContent = navigator.clipboard ? "Copied" : "Selected: now copy it";
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.elt.matches("[data-background]")) detail.headers["X-Background"] = "true";
  // Signing in again, in another tab, replaces the token that this page was given.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
  if (token && detail.verb === "post") detail.parameters.csrfmiddlewaretoken = token;
});

// Each poll repeats the cancelled votes. The same again would move the focus and be read aloud.
document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const votes = (root) => root.querySelector("[data-votes]")?.dataset.votes;
  if (detail.target.id === "cancelled") detail.shouldSwap = votes(detail.fragment) !== votes(detail.target);
});

// No view redirects these requests, so it was a proxy, with its sign-in page for instance.
const redirected = ({ xhr, pathInfo }) =>
  xhr.responseURL && new URL(xhr.responseURL).pathname !== new URL(pathInfo.requestPath, location).pathname;

// A failed request swaps nothing, so whatever was typed stays on the page.
document.addEventListener("htmx:beforeOnLoad", (event) => redirected(event.detail) && event.preventDefault());

// htmx's own events are lost once the element that asked has left the page.
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  detail.xhr.addEventListener("loadend", () => report(detail));
});

function report(request) {
  const { xhr } = request;
  const background = request.requestConfig.elt.matches("[data-background]");
  const answered = (xhr.status >= 200 && xhr.status < 300) || [409, 422].includes(xhr.status);
  if (answered && !redirected(request)) {
    // A later poll must not wipe out the news that a decision failed.
    if (!background || !("urgent" in trouble.dataset)) trouble.replaceChildren();
    if (!background) delete trouble.dataset.urgent;
    return;
  }
  if (background && "urgent" in trouble.dataset) return;
  if (!background) trouble.dataset.urgent = "";
  if (redirected(request)) {
    trouble.textContent = "Something else answered in the server's place. Open this site in a new tab, then try again here.";
  } else if (xhr.status === 401) {
    offerSignIn(background);
  } else if (xhr.status === 0) {
    trouble.textContent = background
      ? "The server cannot be reached. Trying again…"
      : "The server did not answer, so that may not have been saved. It is safe to try again.";
  } else {
    const json = xhr.getResponseHeader("Content-Type") === "application/json";
    trouble.textContent = json ? JSON.parse(xhr.responseText).detail : `Error ${xhr.status}. Try again.`;
  }
}

function holdsADraft() {
  const fields = [...document.querySelectorAll("textarea")];
  return fields.some((field) => field.value !== field.defaultValue || field.matches("[data-draft]"));
}

function offerSignIn(background) {
  const url = `${trouble.dataset.signIn}?next=${encodeURIComponent(location.pathname)}`;
  const hasDraft = holdsADraft();
  if (background && !hasDraft) return location.assign(url);
  const link = Object.assign(document.createElement("a"), {
    href: trouble.dataset.signIn,
    target: "_blank",
    textContent: "Sign in again in a new tab",
  });
  const news = `You have been signed out${background ? "" : ", so that was not saved"}. `;
  trouble.replaceChildren(news, link, `, then try again here${hasDraft ? ": your draft is kept" : ""}.`);
}
