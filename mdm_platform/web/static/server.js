// Requests to our own server. A session that has ended leads to sign-in, and from there back to this page.

export class Refusal extends Error {
  constructor(message, answer = {}) {
    super(message);
    this.answer = answer;
  }
}

export async function request(url, body, headers = {}) {
  const options = { redirect: "manual", headers: { "Content-Type": "application/json", ...headers } };
  if (body) Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  const response = await fetch(url, options).catch(() => {
    throw new Refusal("The server did not answer. Try again: nothing is ever recorded twice.");
  });
  if (response.status === 401 || response.type === "opaqueredirect") {
    location.assign(`/sign-in?${new URLSearchParams({ then: location.pathname + location.search })}`);
    return new Promise(() => {});
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.detail ?? `The server answered ${response.status}.`, answer);
}

// A form as JSON. `values.city` is a key of the object `values`, and `records[]` an item of the list `records`.
export function bodyOf(form, button) {
  const body = {};
  for (const [name, value] of new FormData(form, button)) {
    if (name.startsWith("values.")) (body.values ??= {})[name.slice("values.".length)] = value;
    else if (name.endsWith("[]")) (body[name.slice(0, -2)] ??= []).push(value);
    else if (value !== "") body[name] = value;
  }
  return body;
}
