// A form's answers: where they start from, what is wrong with them, and how they are sent.

import { isOpen, state } from "./state.js";
import { count, t } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/**
 * The answers that the form shows: the person's draft, or else what they have given so far.
 * @type {(opened: Opened, ask: Ask) => Answer[]}
 */
export function shownAnswers(opened, ask) {
  const vote = ask.votes.find(({ is_mine }) => is_mine);
  if (opened.draft.answers) return opened.draft.answers;
  if (vote) return [{ selected: [vote.option], text: "", notes: vote.note ?? "", files: [] }];
  if (opened.sent) return opened.sent;
  return ask.questions.map(({ proposal }, index) => {
    const held = ask.held?.is_mine ? ask.answers[index] : null;
    return { selected: held?.selected ?? [], text: held?.text ?? proposal?.text ?? "", notes: held?.notes ?? "", files: [] };
  });
}

/**
 * Changes one answer of the draft.
 * @type {(opened: Opened, ask: Ask, index: number, change: Partial<Answer>) => void}
 */
export function changeAnswer(opened, ask, index, change) {
  opened.draft.answers = shownAnswers(opened, ask).map((answer, at) => (at === index ? { ...answer, ...change } : answer));
  opened.edited();
}

/**
 * Whether a tap on an option is the whole answer.
 * @param {Ask} ask
 */
export function isOneTap({ questions: [first, ...more] }) {
  return more.length === 0 && first.options.length > 0 && !first.multi_select && !first.options.some((option) => option.preview);
}

/** @param {Answer} answer */
export const isAnswered = ({ selected, text, files }) => selected.length > 0 || text.trim() !== "" || files.length > 0;

/**
 * Whether the form shows another vote or note than the one that counts.
 * @type {(opened: Opened, ask: Ask) => boolean}
 */
export function hasUnsentVote(opened, ask) {
  const [vote, [answer]] = [ask.votes.find(({ is_mine }) => is_mine), shownAnswers(opened, ask)];
  return Boolean(isOpen(ask) && vote && (answer.selected[0] !== vote.option || answer.notes.trim() !== (vote.note ?? "").trim()));
}

/**
 * Says that a text is too long, if it is. The bridge counts code points.
 * @type {(text: string, limit: number) => string}
 */
export function excess(text, limit) {
  const length = [...text].length;
  return length > limit ? t("too-long", { length: count(length), limit: count(limit) }) : "";
}

/**
 * Why an answer cannot be sent as it is shown, or "" if it can.
 * @type {(question: Question, answer: Answer) => string}
 */
export function flawOf(question, answer) {
  const chosen = answer.selected.map((index) => question.options[index]);
  const refuser = answer.notes.trim() && chosen.find((option) => !option.allows_note);
  if (!isAnswered(answer)) return t("unanswered");
  if (chosen.length > 0 && answer.text.trim() && !question.multi_select) return t("option-and-text");
  if (refuser) return t("takes-no-note", { label: refuser.label });
  return excess(answer.text, state.limits.text) || excess(answer.notes, state.limits.note) || (chosen.length ? "" : flawOfValue(question, answer.text));
}

/** @type {(question: Question, text: string) => string} */
function flawOfValue(question, text) {
  const { value_type: type, min, max } = question;
  const value = type && valueOf(question, text);
  if (!type) return "";
  if (value === null) return t(`not-a-${type}`);
  return (min !== null && value < min) || (max !== null && value > max) ? t("out-of-range", { range: rangeOf(question) }) : "";
}

/** @param {Question} question */
export function rangeOf({ min, max }) {
  if (min !== null && max !== null) return t("between", { min, max });
  if (min !== null) return t("at-least", { min });
  return max === null ? "" : t("at-most", { max });
}

/**
 * Reads a date or a number. It gives null for one that can be read in two ways, such as `1,500`.
 * @type {(question: Question, text: string) => string | number | null}
 */
function valueOf({ value_type: type }, text) {
  const typed = text.trim().replace("−", "-");
  if (type === "date") return /^\d{4}-\d\d-\d\d$/.test(typed) ? typed : null;
  const isPlain = (type === "integer" ? /^[-+]?\d+$/ : /^[-+]?\d+([.,]\d+)?$/).test(typed);
  const isAmbiguous = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/.test(typed);
  // A number with more digits would be rounded on its way.
  const isExact = typed.replace(/\D/g, "").length <= 15;
  return isPlain && isExact && !isAmbiguous ? Number(typed.replace(",", ".")) : null;
}

/**
 * An answer as the API takes it.
 * @type {(question: Question, answer: Answer) => object}
 */
export function toWire(question, { selected, text, notes, files }) {
  const always = { id: question.id, selected: selected.map((index) => question.options[index].value), notes };
  const attachments = files.length > 0 && { attachments: files.map(({ id }) => id) };
  if (text === question.proposal?.text) return { ...always, ...attachments, accept: true };
  if (question.value_type && text.trim()) return { ...always, ...attachments, value: valueOf(question, text) };
  return { ...always, ...attachments, text };
}

/**
 * Selects or clears an option of the question that is shown.
 * @type {(opened: Opened, ask: Ask, option: number) => void}
 */
export function choose(opened, ask, option) {
  const { step } = opened.draft;
  const { selected } = shownAnswers(opened, ask)[step];
  const others = ask.questions[step].multi_select ? selected.filter((at) => at !== option) : [];
  const isCleared = ask.questions[step].multi_select && selected.includes(option);
  changeAnswer(opened, ask, step, { selected: isCleared ? others : [...others, option].sort((a, b) => a - b) });
}
