// A form with `data-ticks` acts on the boxes that are ticked, and its button says how many those are.

const form = document.querySelector("form[data-ticks]");
const boxes = [...(form?.elements ?? [])].filter((one) => one.type === "checkbox");

function count() {
  const ticked = boxes.filter((box) => box.checked).length;
  const button = form.querySelector("button.primary");
  button.disabled = !ticked;
  button.textContent = ticked ? `Admit ${ticked} ${ticked === 1 ? "record" : "records"}` : "Admit the ticked";
}

for (const box of boxes) box.addEventListener("change", count);
form?.querySelector("[data-tick-new]").addEventListener("click", () => {
  for (const box of boxes) box.checked = "new" in box.dataset;
  count();
});
