// Requests to /yk/v1.

import { filters } from "./state.js";

const TIMEOUT_MS = 15_000;
// Relative to the page, for a proxy that adds a prefix; and without the user and password that its address may hold.
const ROOT = new URL("yk/v1/", location.origin + location.pathname);

/** The server answered, with a refusal. Any other error from a request means that it did not answer. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export class Unreachable extends Error {}

export const get = (route, parameters = {}) => request(route, parameters, {});

export const post = (route, body) =>
  request(route, {}, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

async function request(route, parameters, options) {
  const url = new URL(route, ROOT);
  for (const [field, values] of Object.entries({ partition: filters.partition, ...parameters })) {
    for (const value of [values].flat()) if (value !== "") url.searchParams.append(field, value);
  }
  let response;
  try {
    response = await fetch(url, { ...options, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return await response.json();
  } catch {
    throw new Unreachable("The scheduler cannot be reached");
  }
  if (response.status === 401) throw new Refusal(401, "The token was refused; reload the page to enter it again");
  const body = await response.json().catch(() => null);
  throw new Refusal(response.status, body?.detail ?? `The server answered with status ${response.status}`);
}
