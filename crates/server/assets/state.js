// What the page knows: who is signed in, and the asks in their list.

/** An ask that has ended stays in the list this long, so that its outcome can be seen. */
const LINGER_MS = 60_000;

export const state = {
  /** @type {Me} */
  me: { person: "", name: "", admin: false, agents: [], bindings: [] },
  /** @type {Limits} */
  limits: { text: 0, note: 0, comment: 0, files: 0, file_bytes: 0 },
  isLoaded: false,
  isOffline: false,
};

/**
 * Open asks, and those that have only just ended.
 * @type {Map<string, Row>}
 */
export const rows = new Map();
/** @type {Map<string, number>} */
const endedAt = new Map();

/** @param {Row} row */
export const isOpen = (row) => row.status === "pending";

/**
 * Whether an ask needs something of this person now.
 * @param {Row} row
 */
export const isWaiting = (row) => isOpen(row) && row.can_answer && row.kind !== "follow_up" && !row.has_voted && !row.is_held;

export const waitingRows = () => [...rows.values()].filter(isWaiting);

/** @param {Update} update */
export const changesRights = ({ me }) => me !== undefined && JSON.stringify(me) !== JSON.stringify(state.me);

/**
 * Takes an update into the list, and returns the asks that have begun to wait.
 * @param {Update} update
 */
export function accept(update) {
  const { me, rows: changed } = update;
  const arrived = changed.filter((row) => isWaiting(row) && !rows.get(row.id)?.can_answer);
  if (me) {
    if (changesRights(update)) endedAt.clear();
    state.me = me;
    for (const id of rows.keys()) if (!endedAt.has(id)) rows.delete(id);
  }
  for (const row of changed.filter((row) => isOpen(row) || rows.has(row.id))) {
    rows.set(row.id, row);
    if (!isOpen(row) && !endedAt.has(row.id)) endedAt.set(row.id, Date.now());
  }
  return arrived;
}

/** @param {string | null} kept The ask that the person is looking at. */
export function forgetEnded(kept) {
  for (const [id, at] of endedAt) {
    if (id === kept || Date.now() - at < LINGER_MS) continue;
    rows.delete(id);
    endedAt.delete(id);
  }
}
