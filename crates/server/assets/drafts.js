// Half-filled forms, kept in this browser so that they survive a reload.

const PREFIX = "askbridge:draft:";

/**
 * Storage can be full or forbidden, and the form must work without it.
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/**
 * @param {string} person
 * @param {Ask} ask
 * @returns {Draft}
 */
export function loadDraft(person, ask) {
  const saved = attempt(() => JSON.parse(localStorage.getItem(`${PREFIX}${person}:${ask.id}`) ?? "null"));
  const blank = () => ({ selected: [], text: "", notes: "" });
  return saved ?? { tab: 0, answers: ask.questions.map(blank) };
}

/**
 * @param {string} person
 * @param {Ask} ask
 * @param {Draft} draft
 */
export function saveDraft(person, ask, draft) {
  attempt(() => localStorage.setItem(`${PREFIX}${person}:${ask.id}`, JSON.stringify(draft)));
}

/**
 * Forgets every draft but those of the asks that `isOpen` accepts.
 * @param {(id: string) => boolean} isOpen
 */
export function keepDrafts(isOpen) {
  for (const key of attempt(() => Object.keys(localStorage)) ?? []) {
    if (key.startsWith(PREFIX) && !isOpen(key.slice(key.lastIndexOf(":") + 1))) localStorage.removeItem(key);
  }
}
