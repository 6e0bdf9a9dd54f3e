// An ask in a list: a card while it is open, and one line once it has settled.

import { get, now } from "./api.js";
import { attachmentList } from "./attachments.js";
import { fill, h, prose } from "./dom.js";
import { askForm } from "./form.js";
import { optionContent } from "./question.js";
import { briefly, moment, span, t } from "./words.js";

const URGENT_SECONDS = 120;

/**
 * @param {Ask} ask
 * @param {Page} page
 */
export function openCard(ask, page) {
  const notice = ask.defaults.length > 0 && t("default-notice", { labels: ask.defaults.join(", ") });
  return h("article", { class: "card", "data-ask": ask.id, "data-status": ask.status, "aria-labelledby": `${ask.id}-title` },
    h("header", {},
      h("h2", { id: `${ask.id}-title` }, h("span", { class: "code" }, `#${ask.code}`), " ", ask.agent),
      h("span", { class: "faint source", dir: "auto" }, [ask.source, ask.binding].filter(Boolean).join(" · ")),
      showTimeLeft(h("time", { class: "deadline", datetime: ask.expires_at, title: ask.expires_at && moment(ask.expires_at) }))),
    ask.details && prose(ask.details),
    attachmentList(ask),
    notice && h("p", { class: "notice" }, notice),
    ask.quorum > 1 && h("p", { class: "notice calm" }, t("quorum-notice", { quorum: ask.quorum })),
    ask.can_answer ? askForm(ask, page) : [ask.questions.map(toRead), h("p", { class: "notice" }, t("read-only"))]);
}

/** @param {Question} question */
function toRead({ text, options }) {
  return [
    h("p", { class: "question", dir: "auto" }, text),
    h("div", { class: "options" }, options.map((option) => h("div", { class: "option" }, optionContent(option)))),
  ];
}

/** @param {HTMLTimeElement} element */
export function showTimeLeft(element) {
  const left = element.dateTime ? (Date.parse(element.dateTime) - now()) / 1000 : Infinity;
  element.classList.toggle("urgent", left < URGENT_SECONDS);
  if (left === Infinity) element.textContent = t("no-deadline");
  else element.textContent = left > 0 ? t("time-left", { time: span(left) }) : t("deadline-passed");
  return element;
}

/** @param {Ask} ask */
export function settledLine(ask) {
  const more = h("div", { class: "more" });
  const given = ask.questions.flatMap((question) => question.given).join(" · ");
  const line = h("details", { class: "settled", "data-ask": ask.id, "data-status": ask.status },
    h("summary", {},
      h("span", { class: "code" }, `#${ask.code}`),
      h("span", { class: "gist" }, h("bdi", {}, ask.questions[0].text), " ", given && h("strong", {}, "→ ", h("bdi", {}, given))),
      h("span", { class: "outcome" }, outcome(ask)),
      ask.resolved_at && h("time", { class: "faint when", datetime: ask.resolved_at, title: moment(ask.resolved_at) }, briefly(ask.resolved_at))),
    more);
  line.addEventListener("toggle", async () => {
    if (!line.open) return;
    const latest = await get(`/inbox/asks/${ask.id}`).catch(() => ask);
    fill(more, h("p", { class: "faint" }, h("bdi", {}, [`#${ask.code}`, ask.agent, ask.source, ask.binding].filter(Boolean).join(" · "))),
      latest.details && prose(latest.details), attachmentList(latest), questionList(latest), remarks(latest), timeline(latest));
  });
  return line;
}

/** @param {Ask} ask */
export function outcome(ask) {
  const name = ask.settled_by.join(", ");
  if (ask.status !== "answered") return t(`outcome-${ask.status}`, { name });
  if (ask.answered_here) return t("outcome-here");
  return ask.answered_on ? t("outcome-on", { name, place: ask.answered_on }) : t("outcome-answered", { name });
}

/**
 * Who voted otherwise, and why the ask ended. Only a person's reason is put in quotes.
 * @param {Ask} ask
 */
function remarks({ dissent, expiry, reason }) {
  const votes = dissent.map(({ name, given }) => t("dissent", { name, given: given.join(" · ") }));
  return [...votes, expiry ?? (reason && `“${reason}”`)].map((line) => line && h("p", { dir: "auto" }, line));
}

/** @param {Ask} ask */
function questionList(ask) {
  /** @param {Question} question */
  const row = (question) => [
    h("dt", { dir: "auto" }, question.text),
    question.given.map((line) => h("dd", { dir: "auto" }, line)),
    !question.given.length && h("dd", { class: "faint", dir: "auto" }, question.options.map((option) => option.label).join(" · ")),
  ];
  return h("dl", { class: "review" }, ask.questions.map(row));
}

/** @param {Ask} ask */
function timeline(ask) {
  /** @param {Step} step */
  const step = ({ at, event, who, place, option }) =>
    h("li", {}, h("strong", {}, t(`event-${event}`)), " ", h("bdi", {}, [who, place].filter(Boolean).join(" · ")), " ",
      option && h("span", {}, "→ ", h("bdi", {}, option)), " ",
      h("time", { class: "faint", datetime: at }, moment(at)));
  return h("ol", { class: "timeline", "aria-label": t("timeline") }, ask.timeline.map(step));
}
