// The inbox: moving by key, and updates that never move a row from under the reader.

document.addEventListener("shortcut", (event) => {
  const { key, repeat } = event.detail;
  const rows = [...document.querySelectorAll(".row")];
  const row = document.activeElement.closest(".row");
  if (key === "j" || key === "k") {
    const next = row ? rows[rows.indexOf(row) + (key === "j" ? 1 : -1)] : rows[0];
    next?.querySelector("a").focus();
    event.preventDefault();
  } else if (key === "x" && !repeat) {
    row?.querySelector("input")?.click();
    row?.querySelector("a").focus();
  }
});

document.addEventListener("htmx:oobBeforeSwap", ({ detail }) => {
  const rows = document.getElementById("rows");
  if (detail.target !== rows) return;
  const changed = detail.fragment.querySelector("#rows").dataset.signature !== rows.dataset.signature;
  const inUse = rows.querySelector(".row") && (rows.matches(":hover, :focus-within, :has(:checked)") || scrollY > 0);
  detail.shouldSwap = changed ? !inUse : !rows.matches(":hover, :focus-within, :has(:checked)");
  document.getElementById("arrivals").hidden = !(changed && inUse);
});
