// Saving the draft as it is typed, field by field, with no field redrawn. Requests go one at a time.
const PAUSE = 350;
const RETRY_PAUSE = 2000;
const POLL_PAUSE = 2000;

export const $ = (id) => document.getElementById(id);
export const editor = $("editor");
const saveState = $("save-state");
const unsaved = new Map(); // by control id: { node, field, value, stamp, settled, onlyLeft, overrules, notice }
let queue = Promise.resolve();
let timer;
let trouble = "";
export const page = Number(editor.dataset.page);

export function enqueue(step) {
  queue = queue.then(() => step()).catch(reportError);
  return queue;
}

// Controls

function valueOf(control) {
  if (control.matches("fieldset")) return [...control.querySelectorAll(":checked")].map((box) => box.value);
  return control.type === "checkbox" ? control.checked : control.value.toWellFormed();
}

function setValue(control, value) {
  if (control.matches("fieldset")) {
    for (const box of control.elements) box.checked = value.includes(box.value);
  } else control[control.type === "checkbox" ? "checked" : "value"] = value;
}

export function remember(control, settled) {
  // Leaving a field whose text is saved changes no text, so it can conflict with nothing.
  const onlyLeft = settled && !unsaved.has(control.id);
  const edit = unsaved.get(control.id) ?? {
    node: control.closest("[data-node]").dataset.node,
    field: control.name,
    stamp: control.dataset.stamp,
  };
  unsaved.set(control.id, Object.assign(edit, { value: valueOf(control), settled, onlyLeft }));
  if (edit.notice) showValue(edit.notice, ".yours", edit.value);
  showState();
}

// Saving

function showState() {
  const conflicted = [...unsaved.values()].some((edit) => edit.notice);
  // Until it is redrawn, this page still shows the text that the draft has lost.
  const lost = !$("others-edited").hidden && $("lost-text").querySelector("[data-mine]");
  const state = trouble || (conflicted ? "conflict" : unsaved.size ? "saving" : lost ? "lost" : "saved");
  saveState.dataset.state = trouble ? "trouble" : state;
  saveState.textContent = saveState.dataset[state] ?? state;
  editor.dispatchEvent(new Event("draft-state"));
}

const sendable = () => [...unsaved].filter(([, edit]) => !edit.notice).map(([id, edit]) => [id, { ...edit }]);
export const hasUnsent = () => sendable().length > 0;
export const csrf = () => ({ "X-CSRFToken": document.cookie.match(/\bcsrftoken=([^;]*)/)?.[1] });

function post(batch, options) {
  const edits = batch.map(([, edit]) => edit);
  const body = JSON.stringify({ metric: $("open-metric").value, revision: $("workbench").dataset.revision, page, edits });
  return fetch(editor.dataset.saveUrl, { method: "POST", headers: csrf(), body, redirect: "manual", ...options });
}

// A batch whose answer was lost may have been saved, so it is sent again before anything newer.
let unanswered = null;

// With `always`, even an empty batch is sent, for the news in its answer.
export async function flush(always = false) {
  clearTimeout(timer);
  for (let batch; (batch = unanswered ?? sendable()).length || unanswered || always; always = false) {
    unanswered = batch;
    const answer = await ask(batch);
    if (!answer) {
      saveSoon(RETRY_PAUSE);
      break;
    }
    unanswered = null;
    trouble = answer.refusal ?? "";
    if (trouble) break;
    batch.forEach(([id, sent], index) => settle(id, sent, answer.results[index]));
    showFeedback(answer);
  }
  showState();
  return !trouble;
}

async function ask(batch) {
  let response;
  try {
    response = await post(batch, { signal: AbortSignal.timeout(30_000) });
    return await response.json();
  } catch {
    const denied = response?.type === "opaqueredirect" || response?.status === 403;
    trouble = denied ? "denied" : "offline";
    return null;
  }
}

export function saveSoon(pause = PAUSE) {
  clearTimeout(timer);
  timer = setTimeout(() => enqueue(flush), pause);
}

// Someone else may take out what was typed here while this page is idle.
async function poll() {
  try {
    if (document.hidden || trouble) return;
    const options = { redirect: "manual", signal: AbortSignal.timeout(30_000) };
    const { revision } = await (await fetch(`${editor.dataset.url}?revision`, options)).json();
    enqueue(() => revision !== $("workbench").dataset.revision && flush(true));
  } catch {
    // The next save reports a server that cannot be reached.
  } finally {
    setTimeout(poll, POLL_PAUSE);
  }
}

function settle(id, sent, result) {
  const edit = unsaved.get(id);
  if (result.outcome !== "saved") return edit.onlyLeft ? unsaved.delete(id) : showConflict(id, edit, result);
  Object.assign(edit, { stamp: result.stamp, overrules: false });
  if ($(id)) $(id).dataset.stamp = result.stamp;
  if (edit.value === sent.value && edit.settled === sent.settled) unsaved.delete(id);
}

let announced = $("workbench").dataset.revision;

// The test against labels asks again whether its result still holds.
function announceRevision() {
  const { revision } = $("workbench").dataset;
  if (revision !== announced) htmx.trigger(document.body, "draft-changed");
  announced = revision;
}

const drawnNotes = new WeakMap();

function showFeedback({ revision, others_edited, notes, texts, placeholders }) {
  $("workbench").dataset.revision = revision;
  announceRevision();
  if (others_edited) $("others-edited").hidden = false;
  for (const slot of editor.querySelectorAll(".notes")) {
    const html = notes[slot.id] ?? "";
    if (drawnNotes.get(slot) !== html) slot.innerHTML = html;
    drawnNotes.set(slot, html);
  }
  for (const [id, text] of Object.entries(texts)) if ($(id)) $(id).textContent = text;
  for (const [id, text] of Object.entries(placeholders)) if ($(id)) $(id).placeholder = text;
  markMistakes();
}

function markMistakes() {
  for (const control of editor.querySelectorAll("#workbench [aria-describedby]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
  for (const note of editor.querySelectorAll("[data-about]")) {
    const control = $(note.dataset.about);
    control?.setAttribute("aria-describedby", note.parentElement.id);
    if (note.matches(".mistake")) control?.setAttribute("aria-invalid", "true");
  }
}

// Conflicts

function showValue(notice, selector, value) {
  const tick = notice.dataset[value ? "ticked" : "unticked"];
  notice.querySelector(selector).textContent = typeof value === "boolean" ? tick : [value].flat().join(", ");
}

function showConflict(id, edit, result) {
  const notice = (edit.notice = $("conflict").content.firstElementChild.cloneNode(true));
  for (const part of notice.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== result.outcome;
  showValue(notice, ".theirs", result.value);
  showValue(notice, ".yours", edit.value);
  notice.addEventListener("click", ({ target }) => {
    if (!target.dataset.keep) return;
    notice.remove();
    Object.assign(edit, { notice: undefined, stamp: result.stamp, overrules: true });
    if (target.dataset.keep === "theirs") {
      unsaved.delete(id);
      if ($(id) && result.outcome === "conflict") {
        setValue($(id), result.value);
        $(id).dataset.stamp = result.stamp;
      }
    }
    $(id)?.focus();
    editor.dispatchEvent(new Event("conflict-settled"));
  });
  notice.dataset.outcome = result.outcome;
  placeNotice(id, notice);
  notice.scrollIntoView({ block: "nearest" });
}

function placeNotice(id, notice) {
  const row = $(id)?.closest(".rung-head, .rung-body, .rung-foot, .options, .gate table");
  row ? row.after(notice) : $("conflicts").append(notice);
}

// A workbench that was just drawn holds the stored draft, so what is unsaved is put back.
export function restoreUnsaved(workbench) {
  const name = $(`${workbench.dataset.node}-name`);
  if (!unsaved.has(name.id) && name.dataset.stamp !== workbench.dataset.nameStamp) {
    name.value = workbench.dataset.name;
    name.dataset.stamp = workbench.dataset.nameStamp;
  }
  for (const [id, edit] of unsaved) {
    if ($(id)) setValue($(id), edit.value);
    if ($(id) && edit.notice?.dataset.outcome === "gone") {
      // Its part of the draft has been brought back.
      edit.notice.remove();
      edit.notice = undefined;
      saveSoon(0);
    }
    if (edit.notice) placeNotice(id, edit.notice);
  }
  $("others-edited").hidden = true;
  markMistakes();
  announceRevision();
  showState();
}

addEventListener("beforeunload", (event) => {
  if (!unsaved.size) return;
  enqueue(flush);
  event.preventDefault();
});
addEventListener("pagehide", () => hasUnsent() && post(sendable(), { keepalive: true }));

markMistakes();
setTimeout(poll, POLL_PAUSE);
