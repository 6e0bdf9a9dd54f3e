// Half-filled forms, kept in this browser so that they survive a reload.

const PREFIX = "askbridge:draft:";

/** Storage can be full or forbidden, and the form must work without it. */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export function loadDraft(person, ask) {
  const saved = attempt(() => JSON.parse(localStorage.getItem(`${PREFIX}${person}:${ask.id}`)));
  const blank = () => ({ selected: [], text: "", notes: "" });
  return saved ?? { tab: 0, answers: ask.questions.map(blank) };
}

export function saveDraft(person, ask, draft) {
  attempt(() => localStorage.setItem(`${PREFIX}${person}:${ask.id}`, JSON.stringify(draft)));
}

/** Forgets every draft but those of the asks that `isOpen` accepts. */
export function keepDrafts(isOpen) {
  for (const key of attempt(() => Object.keys(localStorage)) ?? []) {
    if (key.startsWith(PREFIX) && !isOpen(key.split(":").pop())) localStorage.removeItem(key);
  }
}
