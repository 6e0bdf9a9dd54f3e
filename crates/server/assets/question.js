// One question: its options and previews, the boxes for an answer and a note, and the answer that it got.

import { changeAnswer, choose, isOneTap, rangeOf, shownAnswers } from "./answers.js";
import { filePicker, textBox } from "./fields.js";
import { fileList } from "./files.js";
import { plain, prose, styled } from "./prose.js";
import { isOpen, state } from "./state.js";
import { focusOn, h } from "./view.js";
import { t } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/** A longer question, such as an agent's closing message, is set as running text and not as a heading. */
const LONG_QUESTION = 240;

/** @type {(opened: Opened, ask: Ask, index: number, send: () => void, actions: Child) => Child} */
export function questionFields(opened, ask, index, send, actions) {
  const question = ask.questions[index];
  const answer = shownAnswers(opened, ask)[index];
  const change = (/** @type {Partial<Answer>} */ part) => changeAnswer(opened, ask, index, part);
  const isOver = !isOpen(ask) || ask.held !== null;
  // Once the ask is over, the marks are those of the answer that it got, whoever gave it.
  const selected = isOver ? (ask.answers[index]?.selected ?? []) : answer.selected;
  // What has been sent stays as it was. What was never sent can still be finished, and made a comment.
  const readonly = opened.isSending || (isOver && !opened.draft.answers && (opened.sent !== null || Boolean(ask.held?.is_mine)));

  /** @type {(option: Choice, at: number) => Child} */
  function optionButton(option, at) {
    const onclick = () => {
      choose(opened, ask, at);
      if (isOneTap(ask)) send();
    };
    const attributes = {
      key: `${at} ${opened.edition}`, class: "option", "data-key": option.key, "data-aimed": true, "data-chosen": selected.includes(at),
      "aria-disabled": `${!opened.isLive}`, "aria-pressed": !isOneTap(ask) && `${selected.includes(at)}`, "data-many": question.multi_select,
    };
    // Links stand below the button, where a tap that misses one is no answer.
    const links = option.description?.filter(({ style }) => style === "link") ?? [];
    return [
      h("button", { ...attributes, onclick }, optionContent(ask, option, at, option.description && plain(option.description))),
      links.map((link) => h("p", { class: "description" }, styled([link]))),
    ];
  }

  const takesNotes = question.options.some((option) => option.allows_note);
  // A note is never sent unseen, and its box stays when it is emptied.
  if (answer.notes !== "") opened.unfolded.add(`note ${index}`);
  const hasNote = opened.unfolded.has(`note ${index}`);
  /** @param {Partial<Answer>} part */
  const openNote = (part) => {
    opened.unfolded.add(`note ${index}`);
    change(part);
    focusOn("[data-note]");
  };
  const hasBoth = answer.selected.length > 0 && answer.text.trim() !== "" && !question.multi_select;
  const asNote = { text: "", notes: [answer.notes, answer.text].filter(Boolean).join("\n") };
  const isEdited = question.proposal && answer.text !== question.proposal.text;
  return h("div", { class: "fields", role: "group", "aria-labelledby": "question" },
    heading(question, "question"),
    question.multi_select && h("p", { class: "faint" }, t("choose-any")),
    question.options.length > 0 && h("div", { class: "choices" }, h("div", { class: "options" }, question.options.map(optionButton)), previews(question, selected)),
    question.proposal && question.proposal.shown !== question.proposal.text && h("pre", { class: "wrapped" }, question.proposal.shown),
    question.allow_other && answerBox(opened, question, answer, change, readonly),
    hasNote && textBox(opened, { label: t("note"), value: answer.notes, limit: state.limits.note, changed: (notes) => change({ notes }), attributes: { "data-note": true, readonly } }),
    h("div", { class: "extras" },
      takesNotes && !hasNote && h("button", { key: "note", class: "quiet", disabled: isOver, onclick: () => openNote({}) }, t("add-note")),
      ask.allow_files && filePicker(opened, () => shownAnswers(opened, ask)[index].files, (files) => change({ files }), opened.isLive),
      hasBoth && takesNotes && h("button", { key: "move", class: "quiet", disabled: !opened.isLive, onclick: () => openNote(asNote) }, t("make-note")),
      actions),
    isEdited && h("details", { class: "original" }, h("summary", {}, t("proposed-text")), h("pre", { class: "wrapped" }, question.proposal?.shown)));
}

/** @type {(opened: Opened, question: Question, answer: Answer, change: (part: Partial<Answer>) => void, readonly: boolean) => Child} */
function answerBox(opened, question, answer, change, readonly) {
  const { value_type: type, proposal, options, min, max } = question;
  const changed = (/** @type {string} */ text) => change(question.multi_select ? { text } : { text, selected: [] });
  const field = { value: answer.text, limit: state.limits.text, changed };
  const attributes = { "data-answer": true, readonly };
  if (type) {
    // A box for numbers would drop a comma without a word, so numbers are typed as text.
    const kind = type === "date" ? { type: "date", min, max } : { type: "text", autocomplete: "off", inputmode: Number(min ?? -1) >= 0 && "decimal" };
    return textBox(opened, { ...field, label: `${t(`type-${type}`)} ${rangeOf(question)}`.trim(), tag: "input", attributes: { ...attributes, ...kind } });
  }
  const label = proposal ? t("proposal") : t(options.length ? "other" : "your-answer");
  return textBox(opened, { ...field, label, attributes: { ...attributes, rows: options.length ? 1 : 3, "data-whole": Boolean(proposal) } });
}

/**
 * All previews lie in one place, which is as tall as the tallest. So nothing moves when another is shown.
 * @type {(question: Question, selected: number[]) => Child}
 */
function previews({ options }, selected) {
  const first = options.findIndex((option) => option.preview);
  const shown = selected.at(-1) ?? first;
  /** @type {(option: Choice, at: number) => Child} */
  const preview = ({ label, preview }, at) =>
    h("div", { class: "preview", "data-shown": at === shown, role: "group", tabindex: 0, "aria-label": t("preview-of", { label }) },
      h("p", { class: "caption" }, t("preview-of", { label })),
      preview ? prose(preview) : h("p", { class: "faint" }, t("no-preview")));
  return first >= 0 && h("div", { class: "previews" }, options.map(preview));
}

/** @type {(question: Question, id: string | null) => Child} */
function heading({ header, text }, id) {
  return h("div", { class: "heading" },
    header && h("p", { class: "caption", dir: "auto" }, header),
    h("p", { id, class: "question", dir: "auto", "data-long": plain(text).length > LONG_QUESTION }, styled(text)));
}

/** @type {(ask: Ask, option: Choice, at: number, description: Child) => Child} */
function optionContent(ask, option, at, description) {
  return [
    h("kbd", {}, option.key), " ",
    h("span", { class: "option-text" },
      h("span", { class: "label" }, h("bdi", {}, option.label), " ", option.recommended && h("span", { class: "tag" }, t("recommended"))),
      description && h("span", { class: "description", dir: "auto" }, description),
      ask.quorum > 1 && tally(ask, at)),
  ];
}

/**
 * It takes up one line from the start, so that a vote moves nothing.
 * @type {(ask: Ask, option: number) => Child}
 */
function tally({ votes, quorum }, option) {
  const own = votes.filter((vote) => vote.option === option);
  const names = own.map(({ name, note }) => (note ? `${name}: ${note}` : name)).join(", ");
  return h("span", { class: "votes" },
    Array.from({ length: quorum }, (_, at) => h("span", { class: "pip", "data-full": at < own.length })),
    h("span", { class: "tally" }, t("tally", { count: own.length, quorum })), " ",
    own.some(({ is_mine }) => is_mine) && h("strong", { class: "mine" }, t("your-vote")), " ",
    h("bdi", { title: names }, names));
}

/**
 * A question for someone who only reads it, with its answer if it has one.
 * @type {(ask: Ask, question: Question, index: number) => Child}
 */
export function questionToRead(ask, question, index) {
  const given = ask.answers[index];
  /** @type {(option: Choice, at: number) => Child} */
  const option = (option, at) =>
    h("div", { class: "option", "data-chosen": given?.selected.includes(at) }, optionContent(ask, option, at, option.description && styled(option.description)),
      given?.selected.includes(at) && h("span", { class: "unseen" }, t("chosen")));
  return h("div", { key: index, class: "fields" },
    heading(question, null),
    question.options.length > 0 && h("div", { class: "choices" }, h("div", { class: "options" }, question.options.map(option)), previews(question, given?.selected ?? [])),
    question.proposal && (!given || given.edited) && h("pre", { class: "wrapped" }, question.proposal.shown),
    given && typedParts(given));
}

/**
 * What an answer holds beside its options.
 * @param {Given} given
 */
export function typedParts({ text, notes, edited, attachments }) {
  return [
    text && h("p", { class: "given", dir: "auto" }, text, edited && [" ", h("span", { class: "tag" }, t("edited"))]),
    notes && h("p", { class: "given note", dir: "auto" }, t("noted", { note: notes })),
    fileList(attachments),
  ];
}
