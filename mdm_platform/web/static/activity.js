// Keeps the top bar current, and moves the page to a new snapshot when that will not disturb the steward.

const bar = document.getElementById("activity");
const versionOf = () => bar.firstElementChild.dataset.version;
const shownVersion = versionOf();
let shownBar = "";

function busy() {
  const typing = document.activeElement.matches("input, select, textarea") && document.activeElement.value;
  // A pair under review stays put, or a key meant for it could decide another.
  return typing || document.querySelector("dialog[open], [data-steady]");
}

async function poll() {
  const response = document.hidden ? null : await fetch("/activity", { redirect: "manual" }).catch(() => null);
  if (response?.ok) {
    const html = await response.text();
    if (html !== shownBar) bar.innerHTML = shownBar = html;
    if (versionOf() !== shownVersion && !busy()) return location.reload();
  }
  setTimeout(poll, 1500);
}

setTimeout(poll, 1500);
