// Shows what a decision would do before it is recorded.
//
// A form with `data-outcome` shows it in the element of that ID. So does a button that chooses the kind of decision.
// An outcome that goes beyond what was asked for is marked `data-surprise`, and must be seen before it is recorded.

import { ask } from "./notices.js";
import { bodyOf, request } from "./server.js";

const loads = new WeakMap();

const placeOf = (form, button) => document.getElementById(button?.dataset.outcome ?? form.dataset.outcome);

// Not knowing the result is a surprise too. The next attempt asks again.
function fail(place, error) {
  const notice = Object.assign(document.createElement("p"), { className: "notice gold" });
  notice.textContent = `The result could not be worked out. ${error.message}`;
  notice.dataset.surprise = "";
  place.replaceChildren(notice);
  loads.delete(place);
}

// Where the whole outcome lies further down the page, one line near the buttons gives its gist.
function summarize(place) {
  const line = document.querySelector(`[data-summary-of="${place.id}"]`);
  if (!line) return;
  const said = [...place.querySelectorAll("[data-summary], .notice")].map((one) => one.textContent.trim());
  line.textContent = said.join(" ");
  line.classList.toggle("warned", place.querySelector(".notice") !== null);
}

function show(form, button) {
  const place = placeOf(form, button);
  const { reason, ...body } = bodyOf(form, button);
  if (body.kind === "no-match") delete body.primary;
  const asked = JSON.stringify(body);
  if (loads.get(place)?.asked === asked) return loads.get(place).done;
  const isLatest = () => loads.get(place)?.asked === asked;
  place.ariaBusy = "true";
  place.textContent = "Working out the result…";
  const done = request("/outcome", body)
    .then((response) => response.text())
    .then((html) => isLatest() && (place.innerHTML = html))
    .catch((error) => isLatest() && fail(place, error))
    .finally(() => {
      place.ariaBusy = "false";
      summarize(place);
    });
  loads.set(place, { asked, done });
  return done;
}

function showAll(form) {
  if (form.dataset.outcome && form.checkValidity()) show(form);
  for (const button of form.querySelectorAll("button[data-outcome]")) show(form, button);
}

// False if the steward thinks again, or has yet to see a surprise that has only just come into the dialog.
export async function confirmed(form, button) {
  const place = placeOf(form, button);
  if (!place) return true;
  const wasShown = place.ariaBusy === "false";
  await show(form, button);
  if (!place.querySelector("[data-surprise]")) return true;
  if (form.closest("dialog")) return wasShown;
  return (await ask("surprise", place.cloneNode(true).childNodes)) === "record";
}

document.addEventListener("opened", ({ target }) => target.querySelectorAll("form").forEach(showAll));
document.addEventListener("change", ({ target }) => target.form && target.name !== "reason" && showAll(target.form));
for (const form of document.querySelectorAll("form.verdicts")) showAll(form);
