// Forms with `data-api` are sent to the JSON API, so pages and applications decide through the same routes.

const toast = document.getElementById("toast");
let sending = false;

function say(message, { undoable = false } = {}) {
  toast.querySelector("span").textContent = message;
  toast.querySelector("[data-undo]").hidden = !undoable;
  toast.hidden = false;
}

function complain(message, form) {
  const notice = form?.querySelector("[role=alert]");
  if (!notice) return say(message);
  notice.textContent = message;
  notice.hidden = false;
}

async function post(url, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server did not answer. Check that mdm serve is still running.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.detail ?? `The server answered ${response.status}.`);
  return answer;
}

// `sending` stays set until the next page has loaded, so a second key press cannot repeat a decision.
async function send(url, body, form) {
  if (sending) return;
  sending = true;
  try {
    const { id, kind, description } = await post(url, body);
    if (description) sessionStorage.setItem("said", description);
    if (kind === "undo") sessionStorage.removeItem("last");
    else if (kind) sessionStorage.setItem("last", id);
    location.reload();
  } catch (error) {
    sending = false;
    complain(error.message, form);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  const filled = [...new FormData(form, event.submitter)].filter(([, value]) => value !== "");
  send(form.dataset.api, Object.fromEntries(filled), form);
});

function undoLast() {
  const last = sessionStorage.getItem("last");
  if (last) send(`/api/v1/decisions/${last}/undo`, {});
  else say("There is nothing to undo in this tab. Earlier decisions are on the Decisions page.");
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

document.addEventListener("click", (event) => {
  const { dataset } = event.target.closest("button") ?? { dataset: {} };
  if ("open" in dataset) document.getElementById(dataset.open).showModal();
  if ("close" in dataset) event.target.closest("dialog").close();
  if ("dismiss" in dataset) toast.hidden = true;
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
