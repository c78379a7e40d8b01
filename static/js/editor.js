// The ladder editor. Typing goes to autosave.js, and anything else redraws the workbench.
import { $, csrf, editor, enqueue, flush, hasUnsent, page, remember, restoreUnsaved, saveSoon } from "./autosave.js";

const unfolded = new Set();

function redraw(values = {}) {
  return enqueue(async () => {
    if (!(await flush())) return;
    const state = { metric: $("open-metric").value, unfolded: [...unfolded].join(" "), page };
    const request = { source: $("redraws"), target: "#workbench", swap: "outerHTML", headers: csrf() };
    // htmx has already told the user about a request that failed.
    await htmx.ajax("POST", editor.dataset.url, { ...request, values: { ...state, ...values } }).catch(() => {});
  });
}

editor.addEventListener("conflict-settled", () => redraw());

// Replacing a field in the middle of a Hangul syllable would break the syllable in two.
let composing = false;
let postponed = null;

editor.addEventListener("compositionstart", () => (composing = true));
editor.addEventListener("compositionend", () => {
  composing = false;
  // One key ends a syllable and begins the next.
  setTimeout(() => {
    if (composing || !postponed) return;
    redraw(postponed);
    postponed = null;
  });
});

let caret;
editor.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "workbench") return;
  if (composing && detail.shouldSwap) {
    detail.shouldSwap = false;
    const drawn = new DOMParser().parseFromString(detail.serverResponse, "text/html");
    postponed = { at: drawn.getElementById("open-metric").value };
    // This page's own action is not someone else's change.
    $("workbench").dataset.revision = drawn.getElementById("workbench").dataset.revision;
    return;
  }
  const { id, selectionStart, selectionEnd, selectionDirection } = document.activeElement;
  caret = { id, range: [selectionStart, selectionEnd, selectionDirection] };
});

editor.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "workbench") return;
  restoreUnsaved(target);
  const wasTyping = typeof caret.range[0] === "number" && $(caret.id);
  if (wasTyping) wasTyping.setSelectionRange(...caret.range);
  const next = $(target.dataset.focus) ?? $(target.dataset.focus.replace(/-text$/, "-kind"));
  if (next && !wasTyping) next.focus();
  else $(caret.id)?.focus({ preventScroll: true });
  history.replaceState(null, "", `?at=${$("open-metric").value}`);
  target.querySelector(".announcements > .error")?.scrollIntoView({ block: "nearest" });
});

// What the user does

document.addEventListener("input", ({ target }) => {
  const control = target.closest("[data-stamp]");
  if (!control) return;
  remember(control, false);
  "reshapes" in control.dataset ? redraw() : saveSoon();
});

document.addEventListener("change", ({ target }) => {
  // Leaving a rule's first wording is what fixes its suggested key.
  if (!target.matches("[data-stamp][name=text]") || !target.isConnected) return;
  remember(target, true);
  saveSoon(0);
});

// A line break at the end of a pattern is invisible, and would stop it from matching.
editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.name === "regex-pattern") event.preventDefault();
});

document.addEventListener("click", (event) => {
  const { target } = event;
  const [button, fold, link] = ["[data-act]", ".fold", "a[href]"].map((kind) => target.closest(kind));
  if (button) {
    const node = button.closest("[data-node]")?.dataset.node ?? "";
    const { act: action, ...details } = button.dataset;
    if (["add-example", "add-canary"].includes(action)) unfolded.add(node);
    unfolded.delete("starters");
    redraw({ action, node, ...details });
  } else if (fold) {
    unfolded[fold.ariaExpanded === "true" ? "delete" : "add"](fold.id.replace(/-fold$/, ""));
    redraw();
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) follow(link, event);
});

function follow(link, event) {
  if (link.dataset.open) redraw({ at: link.dataset.open });
  else if (hasUnsent()) enqueue(async () => (await flush()) && link.click());
  else return;
  event.preventDefault();
}

// The panels beside the editor work on the stored draft, so their requests wait for the save.
editor.addEventListener("htmx:confirm", (event) => {
  if (event.detail.elt === $("redraws") || event.detail.question || !hasUnsent()) return;
  event.preventDefault();
  enqueue(async () => void ((await flush()) && event.detail.issueRequest(true)));
});

async function showAnchor() {
  const id = decodeURIComponent(location.hash.slice(1));
  if (!id) return;
  if (!$(id)) await redraw({ at: id });
  const place = $(id);
  place?.scrollIntoView({ block: "center" });
  (place?.querySelector("textarea") ?? place?.querySelector("[name=kind]") ?? place)?.focus();
}

addEventListener("hashchange", showAnchor);
showAnchor();
