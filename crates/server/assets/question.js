// One question of a form: its options, previews, Other and note.

import { fill, h, prose, styled } from "./dom.js";
import { votesSlot } from "./votes.js";
import { t } from "./words.js";

const LONGEST_TEXT = 3000;
const LONGEST_NOTE = 1000;
/** A longer header may be cut on its tab, so it is repeated above the question. */
const FITS_A_TAB = 8;

/** @param {Answer} answer */
export const isAnswered = (answer) => answer.selected.length > 0 || answer.text.trim() !== "";

/**
 * Edits `answer` in place and calls `changed`. With `choose`, an option is a button that answers.
 * @param {{name: string, question: Question, answer: Answer, changed: () => void, choose?: (index: number) => void, allowsNote: boolean[]}} parts
 */
export function questionFields({ name, question, answer, changed, choose, allowsNote }) {
  const hasPreviews = question.options.some((option) => option.preview);
  const pane = hasPreviews && h("div", { class: "preview", "aria-live": "polite" });
  /** @param {number} index */
  const preview = (index) => {
    const option = question.options[index];
    const body = option.preview ? prose(option.preview) : h("p", { class: "faint" }, t("no-preview"));
    if (pane) fill(pane, h("p", { class: "caption" }, t("preview-of", { label: option.label })), body);
  };
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  const other = question.allow_other && textBox("text", LONGEST_TEXT);
  if (other) {
    other.className = "other";
    other.ariaLabel = t(question.options.length ? "other" : "your-answer");
    other.placeholder = `${other.ariaLabel}…`;
  }

  /**
   * @param {"text" | "notes"} field
   * @param {number} maxlength
   */
  function textBox(field, maxlength) {
    const box = h("textarea", { rows: field === "text" && !question.options.length ? 3 : 1, maxlength, dir: "auto", name: field });
    box.value = answer[field];
    box.addEventListener("input", () => {
      answer[field] = box.value;
      if (field === "text" && !question.multi_select) select([]);
      changed();
    });
    return box;
  }

  /** @param {number[]} selected */
  function select(selected) {
    answer.selected = selected;
    boxes.forEach((box, index) => (box.checked = selected.includes(index)));
  }

  /**
   * @param {Choice} option
   * @param {number} index
   */
  function optionRow(option, index) {
    if (choose) {
      // Links stand below the button, where a tap that misses one is no answer.
      const links = option.description?.filter(({ style }) => style === "link") ?? [];
      const description = option.description?.map(({ text }) => ({ style: "plain", text })) ?? null;
      return [
        h("button", { type: "button", class: "option", "data-key": option.key, onclick: () => choose(index) }, optionContent({ ...option, description })),
        styled(links).map((link) => h("p", { class: "description" }, link)),
      ];
    }
    const box = h("input", { type: question.multi_select ? "checkbox" : "radio", name, "data-key": option.key });
    box.addEventListener("focus", () => preview(index));
    box.addEventListener("change", () => {
      select(boxes.flatMap((each, at) => (each.checked ? [at] : [])));
      if (other && !question.multi_select) other.value = answer.text = "";
      preview(index);
      changed();
    });
    boxes.push(box);
    return h("label", { class: "option", onmouseenter: () => preview(index) }, optionContent(option), box);
  }

  const options = h("div", { class: "options" }, question.options.map(optionRow));
  select(answer.selected);
  if (pane) preview(answer.selected[0] ?? question.options.findIndex((option) => option.preview));
  return h("fieldset", {},
    h("legend", {},
      question.header && h("span", { class: question.header.length > FITS_A_TAB ? "caption" : "caption brief", dir: "auto" }, question.header),
      h("span", { class: "question", dir: "auto" }, styled(question.linked_text))),
    question.multi_select && h("p", { class: "faint" }, t("choose-any")),
    h("div", { class: pane ? "with-preview" : null }, options, pane),
    other,
    allowsNote.includes(true) &&
      h("label", { class: "field note", hidden: answer.notes === "" }, t("note"), textBox("notes", LONGEST_NOTE)));
}

/** @param {Choice} option */
export function optionContent(option) {
  return [
    h("kbd", {}, option.key),
    h("span", { class: "option-text" },
      h("span", { class: "label" }, h("bdi", {}, option.label), option.recommended && h("span", { class: "tag" }, t("recommended"))),
      option.description && h("span", { class: "description", dir: "auto" }, styled(option.description)),
      votesSlot(option)),
  ];
}
