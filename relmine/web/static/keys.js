// A page submits at most one form, so that a second key press cannot annotate the same fact.
let isSubmitted = false;
addEventListener("pageshow", () => { isSubmitted = false; });
addEventListener("submit", (event) => {
  if (isSubmitted) event.preventDefault();
  isSubmitted = true;
});

// The next page can load between the two clicks of a double click, so the first is stored.
const DOUBLE_CLICK_MS = 500;
addEventListener("click", (event) => {
  const button = event.target.closest(".actions button");
  if (!button || event.detail === 0) return; // A keyboard activation has a click count of 0.
  const previous = JSON.parse(sessionStorage.getItem("lastClick"));
  const current = { name: button.getAttribute("aria-keyshortcuts"), time: Date.now() };
  const isRepeat = previous?.name === current.name && current.time - previous.time < DOUBLE_CLICK_MS;
  if (isRepeat || event.detail > 1) event.preventDefault();
  else sessionStorage.setItem("lastClick", JSON.stringify(current));
});

addEventListener("keydown", (event) => {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.target.matches("textarea")) {
    if (hasModifier && event.key === "Enter") event.target.form.requestSubmit();
  } else if (!hasModifier && !event.repeat && !event.target.matches("select")) {
    const key = CSS.escape(event.key.toLowerCase());
    document.querySelector(`button[aria-keyshortcuts="${key}"]`)?.click();
  }
});

addEventListener("change", (event) => {
  if (!event.target.matches("select")) return;
  // Another batch may lack the selected relation.
  if (event.target.name === "batch") event.target.form.elements.relation.value = "";
  event.target.form.requestSubmit();
});
