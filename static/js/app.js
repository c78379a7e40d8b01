// What every page shares. Pages opt in with data attributes, and supply the words.
(() => {
  const toast = document.getElementById("toast");
  const confirmation = document.getElementById("confirmation");

  function complain(words) {
    toast.querySelector("span").textContent = words;
    toast.hidden = false;
  }

  function confirmThen(question, label, proceed) {
    const accept = confirmation.querySelector("[value=yes]");
    confirmation.querySelector("p").textContent = question;
    accept.textContent = label || accept.dataset.label;
    confirmation.returnValue = "";
    confirmation.onclose = () => confirmation.returnValue === "yes" && proceed();
    confirmation.showModal();
  }

  // A form that comes back with its errors is shown; any other failure leaves the page as it is.
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const { status, responseText } = detail.xhr;
    const fragment = !/^\s*<!doctype/i.test(responseText);
    if (fragment && [400, 409, 422].includes(status)) {
      detail.shouldSwap = true;
      detail.isError = false;
    }
  });
  document.addEventListener("htmx:responseError", ({ detail }) => {
    const page = new DOMParser().parseFromString(detail.xhr.responseText, "text/html");
    complain(page.getElementById("problem")?.textContent ?? toast.dataset.failed);
  });
  document.addEventListener("htmx:sendError", () => complain(toast.dataset.offline));
  document.addEventListener("htmx:afterRequest", ({ detail }) => {
    const wasOffline = toast.querySelector("span").textContent === toast.dataset.offline;
    if (detail.successful && wasOffline) toast.hidden = true;
  });
  document.addEventListener("htmx:confirm", (event) => {
    if (!event.detail.question) return;
    event.preventDefault();
    confirmThen(event.detail.question, "", () => event.detail.issueRequest(true));
  });

  // The browser cannot point at a refused field that is folded away.
  const unfold = ({ target }) => target.closest("details")?.setAttribute("open", "");
  document.addEventListener("invalid", unfold, { capture: true });

  let confirmed = false;
  document.addEventListener(
    "submit",
    (event) => {
      const { target: form, submitter } = event;
      const question = submitter?.dataset.confirm ?? form.dataset.confirm;
      if (!question || confirmed) return;
      event.preventDefault();
      event.stopPropagation();
      confirmThen(question, submitter?.textContent.trim(), () => {
        confirmed = true;
        form.requestSubmit(submitter);
        confirmed = false;
      });
    },
    { capture: true },
  );

  // An action happens once, however often its button is pressed before the answer shows.
  let isLeaving = false;
  const awaited = new WeakSet();
  const postsPage = (form, submitter) => (submitter?.formMethod || form.getAttribute("method")) === "post";

  addEventListener("submit", (event) => {
    if (event.defaultPrevented || !postsPage(event.target, event.submitter)) return;
    if (isLeaving) event.preventDefault();
    else setLeaving(true);
  });
  function setLeaving(value) {
    isLeaving = value;
    document.body.classList.toggle("leaving", value);
  }
  addEventListener("pageshow", ({ persisted }) => persisted && setLeaving(false));
  window.navigation?.addEventListener("navigateerror", () => setLeaving(false)); // Stop was pressed.

  // htmx would send a second press after the first. With hx-sync, a page makes its own choice.
  document.addEventListener("htmx:confirm", (event) => {
    const { elt, verb, triggeringEvent } = event.detail;
    if (verb === "get" || !["submit", "click"].includes(triggeringEvent?.type)) return;
    if (isLeaving || (awaited.has(elt) && !elt.closest("[hx-sync]"))) event.preventDefault();
  });
  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
    awaited.add(elt);
    xhr.addEventListener("loadend", () => {
      awaited.delete(elt);
      if (xhr.getResponseHeader("HX-Redirect")) setLeaving(true);
    });
  });

  // The second half of a double click repeats an action that was quick, or lands on whatever has
  // taken the button's place, perhaps on the next page. Next and Previous may be clicked in a row.
  let firstClicked = null;
  document.addEventListener(
    "click",
    (event) => {
      const control = event.target.closest("a[href]:not([rel], [data-follow]), button");
      if (event.detail < 2) firstClicked = control;
      if (event.detail < 2 || !control) return;
      const posts = control.matches("[hx-post]") || (control.type === "submit" && control.form);
      const isNew = control !== firstClicked && control.textContent !== firstClicked?.textContent;
      if (!posts && !isNew) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );

  // An answer, shown or still on its way, is about the settings that were sent. `data-answer` lists
  // the fields that shape it. Left empty, all do but those in `data-ignores`.
  const outdated = new WeakSet();
  document.addEventListener("input", ({ target }) => {
    for (const region of target.form?.querySelectorAll("[data-answer]") ?? []) {
      const { answer, ignores = "" } = region.dataset;
      const isIn = (names) => names !== "" && names.split(" ").includes(target.name);
      if (answer ? !isIn(answer) : isIn(ignores)) continue;
      outdated.add(region);
      region.replaceChildren();
    }
  });
  document.addEventListener("htmx:beforeSend", ({ detail: { target } }) => {
    outdated.delete(target);
    if (target.matches("[data-answer]")) target.replaceChildren();
  });
  document.addEventListener("htmx:beforeSwap", (event) => {
    if (outdated.has(event.detail.target)) event.preventDefault();
  });

  // A page that answered a form, such as one that shows its errors, reloads without sending it.
  if ("posted" in document.body.dataset) history.replaceState(history.state, "", location.href);

  // Back shows a page as it was left. Whatever may have changed since can listen for this.
  addEventListener("pageshow", ({ persisted }) => {
    const isBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    // A request that is made before the page has finished loading is answered from the cache too.
    if (isBack) setTimeout(() => document.body.dispatchEvent(new Event("returned")));
  });

  // Logging in, in any tab, changes the CSRF token. Of two in a form, Django reads the last.
  const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];
  document.addEventListener("formdata", ({ formData }) => {
    if (formData.has("csrfmiddlewaretoken") && csrfToken()) formData.append("csrfmiddlewaretoken", csrfToken());
  });
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (!csrfToken()) return;
    detail.headers["X-CSRFToken"] = csrfToken();
    detail.formData.delete("csrfmiddlewaretoken");
  });

  document.addEventListener("change", ({ target }) => {
    if (target.closest("[data-autosubmit]") && target.matches("select, [type=checkbox], [type=radio]")) {
      target.form.requestSubmit();
    }
  });

  async function copy(button) {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // Plain HTTP has none; the text is left selected.
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = toast.dataset.copied;
  }

  // A chat opens at its first highlight, or else at the last of what is tested. One that is
  // folded away has no height yet, and waits until it is opened.
  function placeChats() {
    for (const chat of document.querySelectorAll(".chat:not([data-placed])")) {
      if (!chat.clientHeight) continue;
      chat.dataset.placed = "";
      const wanted = ["mark.violation:not(.other)", "mark:not(.other)", "ins"];
      const first = wanted.map((selector) => chat.querySelector(selector)).find(Boolean);
      const tested = chat.querySelectorAll(".turn:has(.tested)");
      const target = first ?? (tested.length === 1 ? tested[0] : null);
      if (!target) continue;
      const top = target.getBoundingClientRect().top - chat.getBoundingClientRect().top;
      chat.scrollTop += top - chat.clientHeight / 3;
    }
  }
  placeChats();
  document.addEventListener("htmx:afterSwap", placeChats);
  document.addEventListener("toggle", placeChats, true);

  function closeMenus(except) {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.contains(except)) menu.open = false;
    }
  }

  document.addEventListener("click", ({ target }) => {
    closeMenus(target);
    const opener = target.closest("[data-dialog]");
    if (opener) document.getElementById(opener.dataset.dialog).showModal();
    if (target.closest("[data-close]")) target.closest("dialog").close();
    if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
    if (target.closest("#toast button")) toast.hidden = true;
  });
  // Another tab may have changed the project, and this page's links and forms must keep their own.
  const { project } = document.body.dataset;
  for (const type of project ? ["click", "auxclick", "contextmenu", "submit"] : []) {
    const keep = () => (document.cookie = `project=${project}; path=/; samesite=lax`);
    document.addEventListener(type, keep, true);
  }
  document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
})();
