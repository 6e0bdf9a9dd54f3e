// Requests to the bridge, as the person who is signed in.

export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, errors?: {detail: string}[]}} body
   */
  constructor(status, body) {
    super(body.errors?.map((error) => error.detail).join("; ") ?? body.detail ?? `${status}`);
    this.status = status;
  }
}

const KEY = "askbridge:key";

// A sign-in arrives with half of its secret in the address. The other half is the cookie.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem(KEY, location.hash.slice("#key=".length));
  history.replaceState(null, "", "/");
}

const key = () => localStorage.getItem(KEY) ?? "";

export const openEvents = () => new EventSource(`/v1/events?inbox_key=${key()}`);

/** How far this machine's clock is behind the bridge's, in milliseconds. */
let skew = 0;

export const now = () => Date.now() + skew;

/**
 * @template {keyof Replies} Path
 * @param {Path} path
 * @param {Record<string, string | null>} parameters
 * @returns {Promise<Replies[Path]>}
 */
export function get(path, parameters = {}) {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return send(`${path}?${new URLSearchParams(given)}`, { method: "GET" });
}

/** @param {string} path */
export function post(path, body = {}) {
  return send(path, { method: "POST", body: JSON.stringify(body) });
}

/**
 * Fetches an attachment. A link or an image could not fetch it, since they send only the cookie.
 * @param {string} path
 */
export async function getFile(path) {
  const response = await fetch(path, { headers: { "X-Askbridge-Key": key() } });
  if (!response.ok) throw new Problem(response.status, {});
  return response;
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
async function send(url, options) {
  const headers = { "Content-Type": "application/json", "X-Askbridge-Key": key() };
  const response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(20_000) });
  const difference = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(difference) > 2000 ? difference : 0;
  const body = await response.json().catch(() => ({}));
  if (response.status === 401) window.dispatchEvent(new Event("signed-out"));
  if (!response.ok) throw new Problem(response.status, body);
  return body;
}
