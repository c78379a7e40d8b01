// Try it. One trial runs at a time, and a result says when it no longer answers what is on the page.
import { $, editor } from "./autosave.js";

let running = null; // the request in flight
let pressed = null; // the button that began the trial
let tried = null; // what it was given

function given() {
  const form = $("trial-form");
  // Examples and canaries use the judge, but not the case.
  const used = [...new FormData(form)].filter(([name, text]) => text && (pressed.form === form || name === "judge"));
  return JSON.stringify([$("workbench").dataset.revision, $("save-state").dataset.state === "saving", used]);
}

function showState() {
  if (!tried) return;
  $("trial-running").hidden = !running;
  $("trial-outdated").hidden = tried === given() || !(running || $("trial-results").querySelector(".trial-result"));
}

// Beside the ladder only the panel scrolls, so that the rule being edited stays in view.
function showResults() {
  const panel = $("trial-state").closest("aside");
  if (getComputedStyle(panel).position === "sticky") panel.scrollTo({ top: $("trial-state").offsetTop - 240 });
  else $("trial-state").scrollIntoView();
}

const isTrial = (request) => request.target?.closest("#trial-results");

editor.addEventListener(
  "click",
  ({ target }) => {
    const button = target.closest("[data-try]");
    if (target.id === "trial-cancel" && running) {
      running.abort();
      $("trial-results").querySelector("form")?.remove();
      $("trial-cancelled").hidden = false;
      pressed.focus();
    } else if (button) {
      // A second click on the same question waits for the answer that is on its way.
      if (running && (button !== pressed || tried !== given())) running.abort();
      pressed = button;
    }
  },
  { capture: true },
);

editor.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (!isTrial(detail)) return;
  const { xhr } = detail;
  running = xhr;
  xhr.addEventListener("loadend", () => {
    if (running === xhr) running = null;
    showState();
  });
  // The later metrics of "Run examples and canaries" add to the first one's results.
  const isNew = detail.target.id === "trial-results";
  if (isNew) {
    detail.target.replaceChildren();
    tried = given();
    $("trial-cancelled").hidden = true;
  }
  showState();
  if (isNew) $("trial-state").scrollIntoView({ block: "nearest" });
});

editor.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id === "trial-fields") $("trial-picker").open = false;
  if (target.id === "trial-results") showResults();
  showState();
});
editor.addEventListener("input", showState);
editor.addEventListener("draft-state", showState);
