// What has been said about an ask, and what has happened to it. Both lie below its form, where they can grow.

import { excess } from "./answers.js";
import { filePicker, textBox } from "./fields.js";
import { fileList } from "./files.js";
import { prose } from "./prose.js";
import { state } from "./state.js";
import { h } from "./view.js";
import { briefly, moment, span, t, tOr } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/**
 * The key of each comment whose fate is unknown, so that sending it again cannot post it twice.
 * @type {Map<string, string>}
 */
const attempts = new Map();

/** @type {(opened: Opened, ask: Ask) => Child} */
export function conversation(opened, ask) {
  const hasBox = ask.can_comment || opened.draft.comment.text !== "";
  return (hasBox || ask.comments.length > 0) && h("section", { class: "conversation", "aria-labelledby": "comments" },
    h("h3", { id: "comments", tabindex: -1 }, t("comments")),
    ask.comments.map(comment),
    hasBox && commentBox(opened, ask));
}

/** @type {(comment: Remark, index: number) => Child} */
function comment({ name, is_agents, is_private, text, attachments, at }, index) {
  return h("div", { key: index, class: "comment", "data-agents": is_agents },
    h("p", { class: "faint" }, h("strong", {}, h("bdi", {}, name)), " ", is_private && `· ${t("in-direct-chat")} `, "· ", time(at)),
    prose(text), fileList(attachments));
}

/** @type {(opened: Opened, ask: Ask) => Child} */
function commentBox(opened, ask) {
  const { text, files } = opened.draft.comment;
  function send() {
    const why = text.trim() ? excess(text, state.limits.comment) : t("comment-empty");
    if (why) return void (opened.trouble = t("not-sent", { why }));
    const body = { text, attachments: files.map(({ id }) => id) };
    const attempt = JSON.stringify([ask.id, body]);
    const key = attempts.get(attempt) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    attempts.set(attempt, key);
    opened.send("comments", body, () => {
      attempts.delete(attempt);
      opened.draft.comment = { text: "", files: [] };
    }, { "Idempotency-Key": key });
  }
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat && send();
  const label = ask.allow_comments ? t("ask-back") : t("comment-unread");
  const changed = (/** @type {string} */ text) => (opened.draft.comment.text = text);
  return h("div", { class: "comment-box" },
    textBox(opened, { label, value: text, limit: state.limits.comment, changed, attributes: { "data-comment": true, onkeydown } }),
    h("div", { class: "extras" },
      ask.allow_files && filePicker(opened, () => opened.draft.comment.files, (files) => (opened.draft.comment.files = files), !opened.isSending),
      h("button", { key: opened.edition, class: "last", "data-aimed": true, "aria-disabled": `${opened.isSending || !ask.can_comment}`, onclick: send }, t("send-comment"))));
}

/** @param {Ask} ask */
export function timeline(ask) {
  return h("section", { class: "happened", "aria-labelledby": "timeline" },
    h("h3", { id: "timeline" }, t("timeline")), h("ol", { class: "timeline" }, ask.timeline.map(step)));
}

/** @param {Step} step */
function step({ at, event, who, place, target, note, reason, after_seconds }) {
  const why = [
    note && t("noted", { note }),
    reason && (event === "refused" ? tOr(`reason-${reason}`, reason) : reason),
    after_seconds !== null && t("escalated-after", { time: span(after_seconds) }),
  ];
  return h("li", { "data-event": event },
    h("span", { class: "grow" },
      h("strong", {}, t(`event-${event}`)), " ", h("bdi", {}, [who, place].filter(Boolean).join(" · ")), " ", target && ["→ ", h("bdi", {}, target)],
      why.map((line) => line && h("span", { class: "why", dir: "auto" }, line))),
    time(at));
}

/** @param {string} at */
const time = (at) => h("time", { class: "faint", datetime: at, title: moment(at) }, briefly(at));
