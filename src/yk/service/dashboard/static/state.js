// What the page is narrowed to. It lives in the address, so a view can be shared, and Back undoes a click.

const FIELDS = ["partition", "queue", "app", "search"];
const listeners = [];

export const filters = {};

function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  for (const field of FIELDS) filters[field] = fields.get(field) ?? "";
  for (const listener of listeners) listener();
}

export function setFilters(changes, { replace = false } = {}) {
  const fields = Object.entries({ ...filters, ...changes }).filter(([, value]) => value);
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(fields)}`);
  read();
}

export const onFilters = (listener) => listeners.push(listener);

addEventListener("hashchange", read);
read();
