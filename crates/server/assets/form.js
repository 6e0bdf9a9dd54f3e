// The form of an open ask: a tab for each question, then review and submit, or dismiss.

import { post, Problem } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { loadDraft, saveDraft } from "./drafts.js";
import { refresh } from "./live.js";
import { isAnswered, questionFields } from "./question.js";
import { t } from "./words.js";

/**
 * @param {Ask} ask
 * @param {Page} page
 */
export function askForm(ask, page) {
  const { questions } = ask;
  const draft = loadDraft(page.person, ask);
  const [first] = questions;
  const hasTabs = questions.length > 1;
  const isSimple = !hasTabs && !first.multi_select && !first.options.some((option) => option.preview);
  const trouble = h("p", { class: "trouble", role: "alert" });
  const panel = h("div", { id: `${ask.id}-panel`, role: hasTabs ? "tabpanel" : null });
  const forward = h("button", { class: "primary" });
  const back = h("button", { type: "button", onclick: () => show(draft.tab - 1, true) }, t("back"));
  const addNote = h("button", { type: "button", class: "quiet", onclick: openNote }, t("add-note"));
  const tabs = [...questions, null].map(tab);
  const isReview = () => draft.tab === questions.length;
  const isLast = () => !hasTabs || isReview();
  let isSending = false;

  /**
   * @param {Question | null} question
   * @param {number} index
   */
  function tab(question, index) {
    const label = question ? (question.header ?? t("question-number", { number: index + 1 })) : t("review");
    const attributes = { type: "button", role: "tab", id: `${ask.id}-tab-${index}`, "aria-controls": panel.id };
    return h("button", { ...attributes, onclick: () => show(index) }, h("bdi", {}, label));
  }

  /** @param {KeyboardEvent} event */
  function moveBetweenTabs(event) {
    const target = { ArrowRight: draft.tab + 1, ArrowLeft: draft.tab - 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    show((target + tabs.length) % tabs.length);
    tabs[draft.tab].focus();
  }

  /** @param {number} index */
  function show(index, takeFocus = false) {
    draft.tab = index;
    const [question, answer] = [questions[index], draft.answers[index]];
    /** @param {number} option */
    const answerWith = (option) => submit([{ ...answer, selected: [option], text: "" }]);
    const choose = isSimple ? answerWith : undefined;
    fill(panel, question ? questionFields({ name: `${ask.id}-${index}`, question, answer, changed, choose, allowsNote: ask.allows_note[index] }) : review());
    if (hasTabs) panel.setAttribute("aria-labelledby", tabs[index].id);
    changed();
    const boxes = [...panel.querySelectorAll("input")];
    if (takeFocus) (boxes.find((box) => box.checked) ?? boxes[0] ?? panel.querySelector("textarea") ?? tabs[index]).focus();
  }

  function openNote() {
    const note = panel.querySelector(".note");
    note?.removeAttribute("hidden");
    note?.querySelector("textarea")?.focus();
    changed();
  }

  function changed() {
    saveDraft(page.person, ask, draft);
    tabs.forEach((each, index) => {
      each.setAttribute("aria-selected", `${index === draft.tab}`);
      each.tabIndex = index === draft.tab ? 0 : -1;
      each.classList.toggle("done", index < questions.length && isAnswered(draft.answers[index]));
    });
    forward.textContent = t(isLast() ? "submit" : "next");
    forward.disabled = isLast() && !draft.answers.every(isAnswered);
    forward.hidden = isSimple && first.options.length > 0 && forward.disabled;
    back.hidden = draft.tab === 0;
    const answer = draft.answers[draft.tab];
    const refusesNote = !isReview() && answer.selected.some((at) => !ask.allows_note[draft.tab][at]);
    // A note that is already written stays in view, so that it is never dropped or sent unseen.
    if (refusesNote && answer.notes === "") panel.querySelector(".note")?.setAttribute("hidden", "");
    addNote.hidden = refusesNote || !panel.querySelector(".note[hidden]");
  }

  function review() {
    /** @type {(question: Question, index: number) => Child} */
    const row = (question, index) => {
      const answer = draft.answers[index];
      const given = [...answer.selected.map((at) => question.options[at].label), answer.text.trim()].filter(Boolean);
      return [
        h("dt", { dir: "auto" }, question.text),
        h("dd", { class: given.length ? null : "trouble", dir: "auto" }, given.join(", ") || t("unanswered")),
        answer.notes.trim() && h("dd", { class: "faint", dir: "auto" }, `${t("note")}: ${answer.notes}`),
      ];
    };
    return h("dl", { class: "review" }, questions.map(row));
  }

  /** @param {Answer[]} answers */
  function submit(answers) {
    const [refuser] = answers.flatMap(({ selected, notes }, index) =>
      selected.filter((at) => notes.trim() && !ask.allows_note[index][at]).map((at) => questions[index].options[at]));
    if (refuser) {
      trouble.textContent = t("takes-no-note", { label: refuser.label });
      return;
    }
    const wire = answers.map(({ selected, text, notes }, index) => ({
      id: questions[index].id,
      selected: selected.map((at) => questions[index].options[at].value),
      text,
      notes,
    }));
    send("answer", { answers: wire });
  }

  /**
   * @param {"answer" | "dismiss"} verb
   * @param {object} body
   */
  async function send(verb, body) {
    // A click that lands just after the list has moved was aimed at something else.
    if (isSending || !page.isSteady()) return;
    isSending = true;
    trouble.textContent = "";
    try {
      const { status } = await post(`/v1/asks/${ask.id}/${verb}`, body);
      if (status === "pending") announce(t("vote-recorded"));
    } catch (error) {
      trouble.textContent = error instanceof Problem ? t("refused", { why: error.message }) : t("unsure");
    }
    await refresh(ask.id).catch(() => {});
    isSending = false;
  }

  const reason = h("input", { type: "text", maxlength: 1000, dir: "auto", name: "reason" });
  const dismissal = h("form", { class: "dismissal", hidden: true },
    h("label", { class: "field" }, t("dismiss-reason"), reason),
    h("button", { class: "danger" }, t("dismiss-confirm")));
  dismissal.addEventListener("submit", (event) => {
    event.preventDefault();
    send("dismiss", { reason: reason.value });
  });
  const dismiss = h("button", { type: "button", class: "quiet", "aria-expanded": "false" }, t("dismiss"));
  dismiss.addEventListener("click", () => {
    dismissal.hidden = !dismissal.hidden;
    dismiss.setAttribute("aria-expanded", `${!dismissal.hidden}`);
    reason.focus();
  });

  const form = h("form", {},
    hasTabs && h("div", { class: "tabs", role: "tablist", "aria-label": t("questions"), onkeydown: moveBetweenTabs }, tabs),
    panel,
    h("div", { class: "actions" }, addNote, dismiss, h("span", { class: "spacer" }), back, forward));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (isLast()) submit(draft.answers);
    else show(draft.tab + 1, true);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) forward.click();
  });
  show(draft.tab);
  return [form, dismissal, trouble];
}
