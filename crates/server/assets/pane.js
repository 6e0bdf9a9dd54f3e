// The pane of the opened ask. Its head and foot never move, and hold nothing that answers.

import { hasUnsentVote, shownAnswers } from "./answers.js";
import { conversation, timeline } from "./conversation.js";
import { typedIn } from "./drafts.js";
import { fileList } from "./files.js";
import { askForm, otherActions } from "./form.js";
import { unfinished } from "./opened.js";
import { outcome, secondsUntil, timeLeft } from "./outcome.js";
import { plain, prose } from "./prose.js";
import { questionToRead, typedParts } from "./question.js";
import { addressOf, go, route } from "./route.js";
import { isOpen, state, waitingRows } from "./state.js";
import { focusOn, h } from "./view.js";
import { briefly, span, t, tOr } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/**
 * @param {Opened} opened
 * @param {string | null} next The ask that comes after this one.
 */
export function askPane(opened, next) {
  const { ask } = opened;
  return h("section", { key: "ask", class: "pane", "aria-labelledby": "pane-title", "data-ask": ask?.id, "data-status": ask?.status },
    paneHead(
      ask ? [h("span", { class: "code" }, `#${ask.code}`), " ", ask.agent] : t(opened.isGone ? "gone-title" : "loading"),
      ask && ask.comments.length > 0 && h("button", { class: "quiet", onclick: () => focusOn("#comments") }, t("comment-count", { count: ask.comments.length })),
      ask && isOpen(ask) && timeLeft(ask)),
    h("div", { key: opened.serial, class: "scroll", tabindex: 0, role: "group", "aria-labelledby": "pane-title" },
      ask && content(opened, ask), opened.isGone && gone(opened)),
    h("footer", {},
      h("div", { class: "status" }, h("div", { role: "status" }, statusLines(opened)), ask && statusActions(opened, ask)),
      h("button", { class: "next", "data-ready": Boolean(ask && !opened.isLive && !opened.isSending), onclick: () => go(addressOf(next)) }, next ? t("next-ask") : t("to-list"))));
}

/** @type {(title: Child, ...more: Child[]) => Child} */
export function paneHead(title, ...more) {
  const waiting = route().view === "waiting" && waitingRows().length;
  return h("header", {},
    h("div", { class: "way-back" },
      h("a", { href: addressOf(null) }, t(route().view), " ", waiting !== false && waiting > 0 && h("span", { class: "count" }, waiting)),
      h("bdi", { class: "who" }, state.me.name)),
    h("h2", { id: "pane-title" }, title), more);
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function content(opened, ask) {
  const notices = [
    ask.kind === "permission" && t("permission-notice"),
    ask.kind === "follow_up" && t("follow-up-notice"),
    ask.defaults.length > 0 && t("default-notice", { labels: ask.defaults.join(", ") }),
    ask.quorum > 1 && t("quorum-notice", { quorum: ask.quorum }),
  ];
  return h("div", { class: "content" },
    h("p", { class: "faint", dir: "auto" }, [ask.source, ask.context, ask.binding].filter(Boolean).join(" · ")),
    ask.details && prose(ask.details),
    fileList(ask.attachments),
    (opened.hasForm || isOpen(ask)) && notices.map((notice) => notice && h("p", { class: "notice" }, notice)),
    opened.hasForm ? askForm(opened, ask) : ask.questions.map((question, index) => questionToRead(ask, question, index)),
    otherActions(opened, ask),
    result(opened, ask),
    conversation(opened, ask),
    timeline(ask));
}

/**
 * The answer that the ask got, the notes of its voters, and why it ended.
 * @type {(opened: Opened, ask: Ask) => Child}
 */
function result(opened, ask) {
  const { questions, answers, votes, reason, expiry } = ask;
  /** @type {(given: Given, index: number) => Child} */
  const answer = (given, index) => [
    questions.length > 1 && h("p", { class: "faint", dir: "auto" }, plain(questions[index].text)),
    given.selected.length > 0 && h("p", { class: "given", dir: "auto" }, given.selected.map((at) => questions[index].options[at].label).join(", ")),
    typedParts(given),
  ];
  const vote = (/** @type {Ask["votes"][0]} */ { name, option, note }) =>
    note && h("p", { class: "given note", dir: "auto" }, t("vote-note", { name, label: questions[0].options[option].label, note }));
  const lines = h("div", {},
    opened.hasForm && answers.map(answer),
    votes.map(vote),
    expiry ? h("p", {}, tOr(`expiry-${expiry}`, reason ?? "")) : reason && h("p", { class: "given", dir: "auto" }, t("reason-given", { reason })));
  const title = isOpen(ask) ? t(ask.held ? "held-answer" : "votes") : outcome(ask);
  return lines.children.length > 0 && h("section", { class: "result", "aria-labelledby": "result" }, h("h3", { id: "result" }, title), lines.children);
}

/**
 * Nothing of the ask is left, but the person's own words are.
 * @param {Opened} opened
 */
function gone(opened) {
  const typed = typedIn(opened.draft).join("\n\n");
  return h("div", { key: "gone", class: "content" }, h("p", {}, t("gone")), typed && [h("p", { class: "caption" }, t("unsent-text")), h("pre", { class: "wrapped" }, typed)]);
}

/** @type {(tone: string, ...text: Child[]) => Child} */
const line = (tone, ...text) => h("p", { class: tone }, text);

/** @param {Opened} opened */
function statusLines(opened) {
  const { ask, trouble, done } = opened;
  const elsewhere = [...unfinished.values()].filter((other) => other !== opened && other.trouble);
  const lines = h("div", {},
    opened.isSending && line("dim", t("sending")),
    !opened.isSending && [trouble && line("bad", trouble), done && !ask?.was_discarded && line("good", t(`sent-${done}`)), ask && standing(opened, ask)],
    elsewhere.map((other) => line("bad", h("a", { href: `#/asks/${other.id}` }, `#${other.code}`), " ", other.trouble)));
  if (lines.children.length > 0) return lines.children;
  if (ask?.delayed_until && secondsUntil(ask.delayed_until) > 0) return line("dim", t("delayed", { time: briefly(ask.delayed_until) }));
  return opened.isLive && line("dim keys", t("keys-help"));
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function standing(opened, ask) {
  const unsent = hasUnsentText(opened, ask) && line("warn", t("unsent-text"));
  if (!isOpen(ask)) return [line("outcome", outcome(ask)), ask.effect && line("dim", ask.effect), unsent, ask.was_discarded && line("bad", t("discarded"))];
  if (ask.held) return [line("outcome", t(ask.held.is_dismissal ? "held-dismissal" : "held-by", { name: ask.held.name })), unsent];
  if (!ask.can_answer) return line("dim", t("read-only"));
  if (hasUnsentVote(opened, ask)) return line("warn", t("vote-unsent"));
  return ask.has_voted && line("outcome", t("vote-recorded"));
}

/**
 * A text that the ask holds was sent, even if the bridge's reply was lost.
 * @type {(opened: Opened, ask: Ask) => boolean}
 */
function hasUnsentText({ draft }, { questions, answers, votes, reason }) {
  const known = [reason, ...questions.map(({ proposal }) => proposal?.text), ...answers.flatMap(({ text, notes }) => [text, notes]), ...votes.map(({ note }) => note)];
  return typedIn(draft).some((text) => known.every((other) => other?.trim() !== text.trim()));
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function statusActions(opened, ask) {
  if (ask.held?.is_mine) {
    const [answers, { reason }] = [shownAnswers(opened, ask), ask];
    const restore = () => Object.assign(opened.draft, { answers, reason: reason ?? opened.draft.reason });
    const left = span(Math.max(0, Math.ceil(secondsUntil(ask.held.until))));
    return h("button", { key: "undo", "data-aimed": true, "aria-disabled": `${opened.isSending}`, onclick: () => opened.send("undo", {}, restore) }, t("undo"), " ", h("span", { class: "faint" }, left));
  }
  const { draft } = opened;
  function makeComment() {
    const files = [...draft.comment.files, ...(draft.answers ?? []).flatMap((answer) => answer.files)];
    Object.assign(draft, { comment: { text: typedIn(draft).join("\n"), files }, answers: null, reason: "" });
    opened.edited();
    focusOn("[data-comment]");
  }
  const isStranded = !isOpen(ask) && ask.can_comment && hasUnsentText(opened, ask) && typedIn(draft).some((text) => text !== draft.comment.text);
  return isStranded && h("button", { key: "comment", class: "quiet", onclick: makeComment }, t("make-comment"));
}
