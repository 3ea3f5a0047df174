// A key presses the element whose `data-key` names it. `g` and a letter is written "g r".

let prefix = "";

function moveFocus(step) {
  const items = [...document.querySelectorAll("[data-item]")];
  items[Math.max(0, items.indexOf(document.activeElement) + step)]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  // Only a field for text keeps letters to itself. They work as usual after a choice in a list or a tick.
  if (event.target.matches("textarea, input:not([type=radio], [type=checkbox])")) {
    // Enter in a note must not choose the form's first button, which may be a merge.
    if (event.key === "Escape" || (event.key === "Enter" && "note" in event.target.dataset)) {
      event.preventDefault();
      event.target.blur();
    }
    return;
  }
  const letter = event.key.toLowerCase();
  const key = prefix + (event.shiftKey && /^[a-z]$/.test(letter) ? `shift ${letter}` : letter);
  prefix = key === "g" ? "g " : "";
  if (key === "j" || key === "k") return moveFocus(key === "j" ? 1 : -1);
  const target = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("input, select")) target.focus();
  else target.click();
});
