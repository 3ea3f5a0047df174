// What the page says after an action: in the form that was sent, or in the strip under the top bar.

const strip = document.getElementById("said");

export function say(message, { refused = false, undoable = false } = {}) {
  strip.classList.toggle("bad", refused);
  strip.classList.toggle("good", !refused);
  strip.role = refused ? "alert" : "status";
  strip.querySelector("strong").textContent = refused ? "Not done." : "Recorded.";
  strip.querySelector("span").textContent = message;
  strip.querySelector("[data-undo]").hidden = !undoable;
  strip.hidden = false;
}

export function refuse(message, form) {
  const notice = form?.querySelector("[role=alert]");
  if (!notice) return say(message, { refused: true });
  notice.textContent = message;
  notice.hidden = false;
  notice.scrollIntoView({ block: "nearest" });
}

// Shows a dialog that holds a `method="dialog"` form, and answers with the value of the button that closed it.
export function ask(id, content) {
  const dialog = document.getElementById(id);
  dialog.querySelector("[data-content]").replaceChildren(...content);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

strip.querySelector("[data-dismiss]").addEventListener("click", () => (strip.hidden = true));
