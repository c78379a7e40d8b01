// Choosing a rule shows its quotes; single keys follow links and step through rows.
(() => {
  function showQuotes(rule, scope) {
    const marks = [...scope.querySelectorAll("mark[data-rules]")];
    for (const mark of marks) {
      mark.classList.toggle("active", mark.dataset.rules.split(" ").includes(rule));
    }
    // The first in each field, ending on the output so that it is the one left in view.
    const isSource = (mark) => mark.classList.contains("source");
    const active = marks.filter((each) => each.classList.contains("active"));
    const firsts = new Map();
    for (const mark of active.sort((a, b) => isSource(a) - isSource(b))) {
      const field = mark.closest(".chat") ?? mark.parentElement;
      if (!firsts.has(field)) firsts.set(field, mark);
    }
    for (const mark of [...firsts.values()].sort((a, b) => isSource(b) - isSource(a))) {
      mark.closest("details")?.setAttribute("open", "");
      mark.scrollIntoView({ block: "nearest" });
    }
  }

  document.addEventListener("click", ({ target }) => {
    const chooser = target.closest("[data-rule]");
    if (chooser) showQuotes(chooser.dataset.rule, chooser.closest("[data-evidence]") ?? document);
  });

  // A decision reloads the page, which must then still show the metric that was decided,
  // and lead on from the case's old place in the list.
  const shown = document.querySelector("[data-focus][data-place]")?.dataset;
  if (shown) {
    const address = new URL(location);
    address.searchParams.set("focus", shown.focus);
    address.searchParams.set("place", shown.place);
    history.replaceState(null, "", address);
  }

  // Each highlight says whose it is.
  function nameMarks() {
    for (const mark of document.querySelectorAll("mark[data-rules]:not([title])")) {
      mark.title = mark.dataset.rules.replaceAll(" ", "\n");
    }
  }
  nameMarks();
  document.addEventListener("htmx:afterSettle", nameMarks);

  // Progress waits while nobody looks, and while someone is selecting or has a menu open.
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (!event.target.matches("#summary")) return;
    const { isCollapsed, anchorNode } = getSelection();
    const isSelecting = !isCollapsed && anchorNode.parentElement?.closest("#summary, #cases");
    const isBusy = isSelecting || document.querySelector("details.menu[open], dialog[open]");
    if (document.hidden || isBusy) event.preventDefault();
  });

  // A page that is left open notices a deletion, and a scorecard other people's decisions too.
  const deleted = document.getElementById("run-deleted");
  function showDeleted() {
    deleted.closest("main")?.replaceChildren(deleted.content);
    document.getElementById("toast").hidden = true;
  }
  async function recheck() {
    if (!deleted?.isConnected || document.hidden || !navigator.onLine) return;
    const response = await fetch(deleted.dataset.address).catch(() => null);
    if (response?.status === 404) showDeleted();
    if (response?.ok) document.getElementById("summary")?.dispatchEvent(new Event("recheck"));
  }
  setInterval(recheck, 10_000);
  addEventListener("focus", recheck);
  document.body.addEventListener("returned", recheck);
  document.addEventListener("visibilitychange", recheck);
  document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    if (detail.xhr.status !== 404) return;
    if (!target.matches("#summary")) return recheck();
    detail.isError = false;
    showDeleted();
  });

  // A table that is drawn again keeps its scroll, and its link keeps the focus.
  let place = null;
  const scrollers = () => [...document.querySelectorAll("#summary .table-wrap, #cases .table-wrap")];
  document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    if (!target.matches("#summary") || !detail.shouldSwap) return;
    // A click that is under way would be lost. The next poll asks again.
    detail.shouldSwap = !document.querySelector("#summary :active, #cases :active");
    if (!detail.shouldSwap) return;
    const href = document.activeElement.closest("#summary a, #cases a")?.getAttribute("href");
    place = { href, offsets: scrollers().map((each) => [each.scrollLeft, each.scrollTop]) };
  });
  document.addEventListener("htmx:afterSwap", () => {
    if (!place) return;
    scrollers().forEach((each, index) => each.scrollTo(...(place.offsets[index] ?? [0, 0])));
    const link = place.href && document.querySelector(`main a[href="${CSS.escape(place.href)}"]`);
    link?.focus?.({ preventScroll: true });
    place = null;
  });

  function stepThroughRows(step) {
    const stops = [...document.querySelectorAll("[data-steps] tbody tr > :first-child > :is(a, input)")];
    const here = stops.findIndex((stop) => stop.closest("tr").contains(document.activeElement));
    stops[Math.max(0, here + step)]?.focus();
  }

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    // By the key's place, so that it works with a Korean layout too.
    document.querySelector(`a[data-follow="${CSS.escape(event.code)}"]`)?.click();
    const step = { KeyJ: 1, KeyK: -1 }[event.code];
    if (step) stepThroughRows(step);
  });
})();
