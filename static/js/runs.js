// Choosing a rule shows its quotes; single keys follow the links that name them.
(() => {
  function showQuotes(rule, scope) {
    const marks = [...scope.querySelectorAll("mark[data-rules]")];
    for (const mark of marks) {
      mark.classList.toggle("active", mark.dataset.rules.split(" ").includes(rule));
    }
    // The first in each field, ending on the output so that it is the one left in view.
    const firsts = new Map();
    for (const mark of marks.filter((each) => each.classList.contains("active"))) {
      if (!firsts.has(mark.parentElement)) firsts.set(mark.parentElement, mark);
    }
    const isSource = (mark) => mark.classList.contains("source");
    for (const mark of [...firsts.values()].sort((a, b) => isSource(b) - isSource(a))) {
      mark.closest("details")?.setAttribute("open", "");
      mark.scrollIntoView({ block: "nearest" });
    }
  }

  document.addEventListener("click", ({ target }) => {
    const chooser = target.closest("[data-rule]");
    if (chooser) showQuotes(chooser.dataset.rule, chooser.closest("[data-evidence]") ?? document);
  });

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input, textarea, select, dialog");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    // By the key's place, so that it works with a Korean layout too.
    const link = document.querySelector(`a[data-follow="${CSS.escape(event.code)}"]`);
    link?.click();
  });
})();
