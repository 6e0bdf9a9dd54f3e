// The form of an ask: a step for each question and a review, then the other things that can be done with it.

import { wasInSight } from "./aim.js";
import { excess, flawOf, hasUnsentVote, isAnswered, isOneTap, shownAnswers, toWire } from "./answers.js";
import { textBox } from "./fields.js";
import { plain } from "./prose.js";
import { questionFields } from "./question.js";
import { isOpen, state } from "./state.js";
import { focusOn, h } from "./view.js";
import { t } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/** @type {(opened: Opened, ask: Ask) => Child} */
export function askForm(opened, ask) {
  const { questions } = ask;
  const answers = shownAnswers(opened, ask);
  const { step } = opened.draft;
  const isLast = questions.length === 1 || step === questions.length;

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const target = /** @type {HTMLElement} */ (event.target);
    const isFromText = target.matches("input[data-answer]") || (target.matches("textarea") && (event.ctrlKey || event.metaKey));
    if (event.key !== "Enter" || event.isComposing || !(isFromText || target.matches(".option[aria-pressed=true]"))) return;
    event.preventDefault();
    if (event.repeat) return;
    if (isFromText || wasInSight(target, event)) goForward(opened, ask);
    else opened.trouble = t("missed");
  }

  const send = () => goForward(opened, ask);
  const needsButton = !isOneTap(ask) || answers[0].text.trim() !== "" || answers[0].files.length > 0 || hasUnsentVote(opened, ask);
  const forward = { key: `forward ${opened.edition}`, class: "primary forward", "data-aimed": true, "aria-disabled": `${isLast && !opened.isLive}`, onclick: send };
  const actions = h("div", { class: "actions" },
    step > 0 && h("button", { key: "back", onclick: () => show(opened, step - 1) }, t("back")),
    needsButton && h("button", forward, isLast ? sendLabel(questions[0], answers) : t("next-question")));
  return h("div", { class: "form" },
    questions.length > 1 && steps(opened, ask, answers),
    h("div", { key: `step ${step}`, class: "step", tabindex: -1, onkeydown },
      step < questions.length ? questionFields(opened, ask, step, send, actions) : [review(ask, answers), actions]));
}

/** @type {(first: Question, answers: Answer[]) => string} */
function sendLabel({ proposal }, answers) {
  if (!proposal || answers.length > 1) return t("send");
  return answers[0].text === proposal.text ? t("accept") : t("send-edited");
}

/** @type {(opened: Opened, ask: Ask, answers: Answer[]) => Child} */
function steps(opened, { questions }, answers) {
  /** @type {(name: string | null, index: number) => Child} */
  const tab = (name, index) => {
    const number = index < questions.length && index + 1;
    const attributes = { "aria-current": index === opened.draft.step && "step", "data-done": Boolean(number) && isAnswered(answers[index]) };
    return h("button", { ...attributes, onclick: () => show(opened, index) }, number && h("span", { class: "number" }, number), " ", name && h("bdi", {}, name));
  };
  return h("div", { class: "steps", role: "group", "aria-label": t("questions") }, [...questions.map(({ header }) => header), t("review")].map(tab));
}

/** @type {(opened: Opened, step: number) => void} */
function show(opened, step) {
  opened.draft.step = step;
  opened.edited();
  focusOn(".step");
  const next = document.querySelector(".step:has(.review) .forward, .step:not(:has(.option)) [data-answer]");
  if (next instanceof HTMLElement) next.focus();
}

/**
 * Goes to the next step, or sends the answers from the last.
 * @type {(opened: Opened, ask: Ask) => void}
 */
function goForward(opened, ask) {
  const { questions } = ask;
  const { step } = opened.draft;
  const answers = shownAnswers(opened, ask);
  const flaws = questions.map((question, index) => flawOf(question, answers[index]));
  const flawed = flaws.findIndex(Boolean);
  if (questions.length > 1 && step < questions.length) {
    if (flaws[step]) opened.trouble = flaws[step];
    else show(opened, step + 1);
  } else if (opened.isLive && flawed >= 0) {
    const why = questions.length > 1 ? t("in-question", { number: flawed + 1, why: flaws[flawed] }) : flaws[flawed];
    opened.trouble = t("not-sent", { why });
  } else if (opened.isLive) {
    opened.send("answer", { answers: questions.map((question, index) => toWire(question, answers[index])) }, () => {
      opened.sent = answers;
      opened.draft.answers = null;
    });
  }
}

/** @type {(ask: Ask, answers: Answer[]) => Child} */
function review({ questions }, answers) {
  /** @type {(question: Question, index: number) => Child} */
  const row = (question, index) => {
    const { selected, text, notes, files } = answers[index];
    const given = [...selected.map((at) => question.options[at].label), text.trim(), ...files.map(({ name }) => name)].filter(Boolean);
    const flaw = flawOf(question, answers[index]);
    return [
      h("dt", { dir: "auto" }, plain(question.text)),
      given.length > 0 && h("dd", { dir: "auto" }, given.join(", ")),
      notes.trim() && h("dd", { class: "faint", dir: "auto" }, t("noted", { note: notes })),
      flaw && h("dd", { class: "bad" }, flaw),
    ];
  };
  return h("dl", { class: "review" }, questions.map(row));
}

/**
 * Dismissing and handing over. Each unfolds below its button, so that a second tap only folds it again.
 * @type {(opened: Opened, ask: Ask) => Child}
 */
export function otherActions(opened, ask) {
  if (opened.draft.reason !== "") opened.unfolded.add("dismiss");
  const isDismissing = opened.unfolded.has("dismiss");
  const isHandingOver = opened.unfolded.has("hand-over");
  const canHandOver = isHandingOver || (ask.can_hand_over_to.length > 0 && (isOpen(ask) || opened.hasForm));
  /** @type {(part: string, isUnfolded: boolean) => Child} */
  const toggle = (part, isUnfolded) => {
    const onclick = () => opened.unfolded.delete(part) || opened.unfolded.add(part);
    return h("button", { key: part, class: "quiet", "aria-expanded": `${isUnfolded}`, disabled: !isOpen(ask), onclick }, t(part));
  };
  return (opened.hasForm || canHandOver) && h("div", { class: "other-actions" },
    h("div", { class: "toggles" }, opened.hasForm && toggle("dismiss", isDismissing), canHandOver && toggle("hand-over", isHandingOver)),
    isDismissing && dismissal(opened, ask),
    isHandingOver && handOver(opened, ask));
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function dismissal(opened, ask) {
  const { draft } = opened;
  const onclick = () => {
    const why = excess(draft.reason, state.limits.note);
    if (why) opened.trouble = t("not-sent", { why });
    else opened.send("dismiss", { reason: draft.reason }, () => (opened.draft.reason = ""));
  };
  // Under a quorum, a veto wins even while the deciding vote is held.
  const canDismiss = opened.isLive || (ask.quorum > 1 && isOpen(ask) && ask.can_answer && !opened.isSending);
  return h("div", { class: "dismissal" },
    textBox(opened, { label: t("dismiss-reason"), value: draft.reason, limit: state.limits.note, changed: (reason) => (draft.reason = reason) }),
    h("button", { key: opened.edition, class: "danger", "data-aimed": true, "aria-disabled": `${!canDismiss}`, onclick }, ask.quorum > 1 ? t("veto-confirm") : t("dismiss-confirm")));
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function handOver(opened, ask) {
  const person = (/** @type {Ask["can_hand_over_to"][0]} */ { id, name }) => {
    const onclick = () => opened.send("assign", { to: [id] }, () => {});
    return h("button", { key: id, "data-aimed": true, "aria-disabled": `${!isOpen(ask) || opened.isSending}`, onclick }, h("bdi", {}, name));
  };
  return h("div", { class: "hand-over", role: "group", "aria-label": t("hand-over") },
    h("p", { class: "faint" }, t("hand-over-help")), h("div", { class: "people" }, ask.can_hand_over_to.map(person)));
}
