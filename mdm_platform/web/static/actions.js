// Forms with `data-api` are sent to the JSON API, so pages and applications decide through the same routes.

import { acknowledged } from "./edit.js";
import { ask, refuse, say } from "./notices.js";
import { confirmed } from "./outcomes.js";
import { bodyOf, request } from "./server.js";

const main = document.getElementById("main");
const attempts = new Map();
let sending = false;

// The same form, sent again from the same page, has the same key. So a retry after a lost answer records nothing new.
function keyOf(url, body) {
  const sent = JSON.stringify([url, body]);
  if (!attempts.has(sent)) attempts.set(sent, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  return attempts.get(sent);
}

async function post(url, body, seen = main.dataset.seen) {
  try {
    const response = await request(url, body, { "Idempotency-Key": keyOf(url, body), "Last-Decision-Seen": seen });
    return response.status === 204 ? {} : await response.json();
  } catch (error) {
    if (!error.answer?.conflict) throw error;
    const overrule = (await ask("conflict", [error.message])) === "overrule";
    return overrule ? post(url, body, Math.max(...error.answer.decisions)) : {};
  }
}

// Keeps what was recorded for the next page to say, and what U would take back.
function remember(answer, form) {
  const decisions = (answer.decisions ?? [answer]).filter((one) => one.description);
  if (!decisions.length) return;
  const more = decisions.length > 1 ? `, and ${decisions.length - 1} more` : "";
  sessionStorage.setItem("said", decisions[0].description + more);
  if (decisions[0].kind === "undo") return sessionStorage.removeItem("last");
  sessionStorage.setItem("last", JSON.stringify({ ids: decisions.map((one) => one.id), back: form?.dataset.back }));
}

// `sending` stays set until the next page has loaded, so a second key press cannot repeat a decision.
async function send(url, { form, button, body, then = form?.dataset.then }) {
  if (sending) return;
  sending = true;
  try {
    if (form && !((await acknowledged(form)) && (await confirmed(form, button)))) return (sending = false);
    remember(await post(url, body ?? bodyOf(form, button)), form);
    if (then && new URL(then, location).href !== location.href) location.replace(then);
    else location.reload();
  } catch (error) {
    sending = false;
    refuse(error.message, form);
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (!form.dataset.api) return;
  event.preventDefault();
  send(form.dataset.api, { form, button });
});

function undoLast() {
  const last = JSON.parse(sessionStorage.getItem("last"));
  if (!last) return refuse("There is nothing to undo in this tab. Earlier decisions are on the Decisions page.");
  // On the page that asked about it, the pair comes back.
  const then = last.back?.startsWith(`${location.pathname}?`) ? last.back : undefined;
  send("/api/v1/decisions/undo", { body: { ids: last.ids }, then });
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

function open(dialog, field) {
  dialog.showModal();
  if (field) dialog.querySelector(`[name="values.${CSS.escape(field)}"]`).focus();
  dialog.dispatchEvent(new Event("opened", { bubbles: true }));
}

document.addEventListener("click", (event) => {
  const { dataset } = event.target.closest("button") ?? { dataset: {} };
  if ("open" in dataset) open(document.getElementById(dataset.open), dataset.field);
  if ("close" in dataset) event.target.closest("dialog").close();
  if ("undo" in dataset) undoLast();
  if ("switchTheme" in dataset) switchTheme();
});

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

if (sessionStorage.getItem("said")) {
  say(sessionStorage.getItem("said"), { undoable: sessionStorage.getItem("last") !== null });
  sessionStorage.removeItem("said");
}
