// In a form with `data-edit`, the server checks each value as it is typed, and keeps a name's parts in step.

import { bodyOf, request } from "./server.js";

const PAUSE_MS = 200;
const states = new WeakMap();

const inputOf = (form, field) => form.elements[`values.${field}`];
const warningsOf = (form) => [...form.querySelectorAll("[data-warning]")].map((one) => one.textContent).join("");

// `agreed` holds the values when they last fitted each other, from which the server tells what was changed.
async function check(form) {
  const state = states.get(form);
  const { entity, values } = bodyOf(form);
  const turn = ++state.turn;
  const answer = await (await request("/edit", { entity, values, before: state.agreed })).json();
  if (turn !== state.turn) return;
  state.agreed = answer.values;
  for (const [field, value] of Object.entries(answer.values)) {
    const input = inputOf(form, field);
    if (value !== values[field]) input.value = value;
    input.ariaInvalid = field in answer.warnings;
    input.parentElement.querySelector("[data-warning]").textContent = answer.warnings[field] ?? "";
  }
  state.warned = state.warned === warningsOf(form) ? state.warned : "";
  if (!state.warned) form.querySelector("button.primary").textContent = "Save";
}

// False the first time that a form with a warning is sent.
export async function acknowledged(form) {
  const state = states.get(form);
  if (!state) return true;
  clearTimeout(state.timer);
  await check(form);
  if (state.warned === warningsOf(form)) return true;
  state.warned = warningsOf(form);
  form.querySelector("button.primary").textContent = "Save anyway";
  return false;
}

for (const form of document.querySelectorAll("form[data-edit]")) {
  const state = { agreed: bodyOf(form).values, turn: 0, warned: "" };
  states.set(form, state);
  form.addEventListener("input", ({ target }) => {
    if (!target.name.startsWith("values.")) return;
    state.turn++;
    clearTimeout(state.timer);
    // A check that fails is made again on saving, which reports it.
    state.timer = setTimeout(() => check(form).catch(() => {}), PAUSE_MS);
  });
}
