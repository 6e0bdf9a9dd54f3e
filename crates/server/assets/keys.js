// The keyboard. No character ever sends anything or opens another ask, so words typed in the wrong place do no harm.

import { wasThere } from "./aim.js";
import { changeAnswer, choose, shownAnswers } from "./answers.js";
import { focusOn } from "./view.js";
import { t } from "./words.js";

/** @typedef {import("./opened.js").Opened} Opened */

/** Characters that follow each other within this time are read together, so `1` and `2` are option 12. */
const TOGETHER_MS = 1200;
const TAKES_KEYS = ":is(textarea, select, input):not([type=checkbox], [type=file], [readonly]), dialog *";

/** What is being typed, and what was selected before it. */
let typing = { place: "", text: "", at: -Infinity, before: /** @type {number[]} */ ([]) };

/** When a character last came too early. What follows it at once is the rest of the same key, and no key by itself. */
let missedAt = -Infinity;

/**
 * @param {() => Opened | null} current
 * @param {(direction: 1 | -1) => void} move Opens the next ask, or the one before.
 */
export function listenToKeys(current, move) {
  document.addEventListener("keydown", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (event.key === "Escape" && !event.isComposing && target.matches(".pane :is(textarea, input)")) focusOn(".pane .scroll");
    if (target.matches(TAKES_KEYS) || event.ctrlKey || event.metaKey || event.altKey) return;
    const opened = current();
    const direction = event.key === "ArrowRight" ? 1 : event.key === "ArrowLeft" && -1;
    if (direction && !event.shiftKey && !target.matches(".sideways")) {
      event.preventDefault();
      missedAt = -Infinity;
      move(direction);
    } else if (event.key.length === 1 && opened?.ask && opened.isLive) {
      type(event, opened, opened.ask);
    } else if (event.key.length === 1) {
      missedAt = event.timeStamp;
    } else if (event.key !== "Shift") {
      typing.at = missedAt = -Infinity;
    }
  });
}

/**
 * Selects the option whose key has been typed. Only Enter then sends it.
 * @type {(event: KeyboardEvent, opened: Opened, ask: Ask) => void}
 */
function type(event, opened, ask) {
  const { step } = opened.draft;
  const [question, button] = [ask.questions[step], document.querySelector("button.option")];
  const place = `${opened.serial} ${step}`;
  const goesOn = typing.place === place && event.timeStamp - typing.at < TOGETHER_MS;
  // A space by itself presses the control that has the focus.
  if (!button || (event.key === " " && !goesOn)) return;
  event.preventDefault();
  if (event.repeat) return;
  if (!wasThere(button, event) || event.timeStamp - missedAt < TOGETHER_MS) {
    missedAt = event.timeStamp;
    opened.trouble = t("missed");
    return focusOn(".pane .scroll");
  }
  const find = (/** @type {string} */ text) => question.options.findIndex(({ key }) => key === text.toUpperCase());
  // Several options can be ticked in quick succession.
  const isNextTick = question.multi_select && find(typing.text) >= 0 && find(typing.text + event.key) < 0 && find(event.key) >= 0;
  if (!goesOn || isNextTick) typing = { place, text: "", at: 0, before: shownAnswers(opened, ask)[step].selected };
  typing.text += event.key;
  typing.at = event.timeStamp;
  changeAnswer(opened, ask, step, { selected: typing.before });
  const option = find(typing.text);
  if (option >= 0) {
    choose(opened, ask, option);
    focusOn(`.option[data-key="${question.options[option].key}"]`);
  } else {
    opened.trouble = t("no-such-key", { key: typing.text.slice(0, 20) });
    focusOn(".pane .scroll");
  }
}
