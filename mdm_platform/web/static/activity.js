// Keeps the top bar current, and shows the page anew after a run or an erasure, unless that would lose the steward's work.

import { request } from "./server.js";

const POLL_MS = 1500;
// A download also looks like leaving, so the page counts as left only for so long.
const LEAVING_MS = 10000;
const bar = document.getElementById("activity");
const versionOf = () => bar.firstElementChild.dataset.version;
const shownVersion = versionOf();
let shownBar = "";
let leftAt = -Infinity;

function busy() {
  const inputs = [...document.querySelectorAll("input:not([type=hidden], dialog input)")];
  const edited = inputs.some((one) => (one.type === "checkbox" ? one.checked !== one.defaultChecked : one.value !== one.defaultValue));
  return edited || document.querySelector("dialog[open], select option:checked:not(:first-child, [selected])");
}

// A pair under review is shown again by its own address, or a key meant for it could decide the next one.
function refresh() {
  const address = document.querySelector("[data-back]")?.dataset.back;
  if (address && new URL(address, location).href !== location.href) location.replace(address);
  else location.reload();
}

async function poll() {
  const html = document.hidden ? "" : await request("/activity").then((response) => response.text()).catch(() => "");
  if (html && html !== shownBar) bar.innerHTML = shownBar = html;
  if (versionOf() !== shownVersion) {
    // Showing this page anew would cancel the way to another.
    if (!busy() && performance.now() - leftAt > LEAVING_MS) return refresh();
    document.getElementById("stale").hidden = false;
  }
  setTimeout(poll, POLL_MS);
}

// A page that answered a form would send it again when it is shown anew, and so withdraw addresses made since.
history.replaceState(history.state, "", location.href);
addEventListener("beforeunload", () => (leftAt = performance.now()));
document.querySelector("#stale button").addEventListener("click", refresh);
setTimeout(poll, POLL_MS);
