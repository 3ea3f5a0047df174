// An input with `data-matches` lists the entities that fit what is typed, as choices in the element after its label.

import { request } from "./server.js";

const PAUSE_MS = 150;
let latest = 0;
let timer;

const choicesOf = (input) => input.closest("label").nextElementSibling;

async function offer(input) {
  const turn = ++latest;
  const html = await request(`${input.dataset.matches}&${new URLSearchParams({ q: input.value })}`)
    .then((response) => response.text())
    .catch((error) => error);
  if (turn !== latest) return;
  if (html instanceof Error) choicesOf(input).textContent = html.message;
  else choicesOf(input).innerHTML = html;
  input.dataset.offered = input.value;
}

function withdrawChoice(input) {
  input.setCustomValidity("Choose one of the matches.");
  for (const choice of choicesOf(input).querySelectorAll("input")) choice.checked = false;
  document.getElementById(input.form.dataset.outcome)?.replaceChildren();
}

document.addEventListener("input", ({ target }) => {
  if (target.matches(".choices input")) target.form.querySelector("[data-matches]").setCustomValidity("");
  if (!target.dataset.matches) return;
  withdrawChoice(target);
  clearTimeout(timer);
  timer = setTimeout(offer, PAUSE_MS, target);
});

// Enter and the down arrow go on to the best match. They never send the form before a match has been seen.
document.addEventListener("keydown", async (event) => {
  const input = event.target;
  if (!input.dataset?.matches || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  clearTimeout(timer);
  if (input.dataset.offered !== input.value) await offer(input);
  const best = choicesOf(input).querySelector("input");
  best?.focus();
  best?.click();
});
