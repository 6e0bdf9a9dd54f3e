// Requests to the bridge, as the person whom this tab shows.

export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{code?: string, errors?: {pointer: string}[]}} body
   */
  constructor(status, body) {
    super(body.code ?? `${status}`);
    this.status = status;
    this.pointers = body.errors?.map((error) => error.pointer) ?? [];
  }
}

export const KEY = "askbridge:key";
const PATIENCE_MS = 20_000;

// A sign-in arrives with half of its secret in the address. The other half is the cookie.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem(KEY, location.hash.slice("#key=".length));
  history.replaceState(null, "", "/");
}

/** The tab keeps its own copy, so that someone else's sign-in in another tab never changes whom it acts as. */
let key = localStorage.getItem(KEY) ?? "";

/** How far this machine's clock is behind the bridge's, in milliseconds. */
let skew = 0;

export const now = () => Date.now() + skew;

export const openEvents = () => new EventSource(`/inbox/events?inbox_key=${key}`);

/**
 * Asks whom the browser is signed in as now. The tab takes that sign-in over only if it is the same person's.
 * @param {string} person
 */
export async function renewSignIn(person) {
  const latest = localStorage.getItem(KEY) ?? "";
  const response = await fetch("/inbox/start", { headers: { "X-Askbridge-Key": latest }, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Problem(response.status, {});
  /** @type {Replies["/inbox/start"]} */
  const { me } = await response.json();
  if (me?.person === person) key = latest;
  return me;
}

/**
 * @template {keyof Replies} Path
 * @param {Path} path
 * @param {Record<string, string | null>} parameters
 * @returns {Promise<Replies[Path]>}
 */
export async function get(path, parameters = {}, patience = PATIENCE_MS) {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return (await request(`${path}?${new URLSearchParams(given)}`, { signal: AbortSignal.timeout(patience) })).json();
}

/**
 * @param {string} path
 * @param {Record<string, string>} headers
 */
export async function post(path, body = {}, headers = {}) {
  const options = { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  return (await request(path, options, { "Content-Type": "application/json", ...headers })).json();
}

/**
 * @param {File} file
 * @returns {Promise<Upload>}
 */
export async function upload(file) {
  const response = await request(`/v1/attachments?${new URLSearchParams({ name: file.name })}`, { method: "POST", body: file });
  return { id: (await response.json()).id, name: file.name };
}

/**
 * Fetches an attachment. A link or an image could not fetch it, since they send only the cookie.
 * @param {Attachment} file
 */
export const getFile = (file) => request(`${file.url}`, {});

/** @type {(url: string, options: RequestInit, headers?: Record<string, string>) => Promise<Response>} */
async function request(url, options, headers = {}) {
  const response = await fetch(url, { ...options, headers: { ...headers, "X-Askbridge-Key": key } });
  const difference = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(difference) > 2000 ? difference : 0;
  if (response.status === 401) window.dispatchEvent(new Event("unauthorized"));
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
  return response;
}
