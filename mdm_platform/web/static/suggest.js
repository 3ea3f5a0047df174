// An input with `data-suggest` offers the entities of that type which match what is typed.

let latest = 0;

document.addEventListener("input", async ({ target }) => {
  if (!target.dataset.suggest) return;
  const turn = ++latest;
  const query = new URLSearchParams({ q: target.value, type: target.dataset.suggest, limit: 8 });
  const response = await fetch(`/api/v1/search?${query}`);
  const { results = [] } = await response.json();
  if (turn !== latest) return;
  // Browsers show only the options that contain the typed text, so it is part of each label.
  const label = (hit) => `${hit.name} · ${hit.description} (${target.value})`;
  target.list.replaceChildren(...results.map((hit) => new Option(label(hit), hit.entity_id)));
});
