// The tally of an ask that needs a quorum.

import { fill, h } from "./dom.js";
import { t } from "./words.js";

/**
 * Builds the slot for an option's votes. It takes up a line from the start, so that a vote moves nothing.
 * @param {Choice} option
 */
export function votesSlot(option) {
  return option.votes && h("span", { class: "votes" });
}

/**
 * Brings the slots of a card up to date, and leaves its form alone.
 * @param {Element} card
 * @param {Ask} ask
 */
export function showVotes(card, { questions, quorum }) {
  card.querySelectorAll(".votes").forEach((slot, index) => {
    const { names, has_mine } = questions[0].options[index].votes ?? { names: [] };
    // Drawing again between a press and its release would lose the click.
    const state = JSON.stringify([names, has_mine]);
    if (slot.getAttribute("data-shows") === state) return;
    slot.setAttribute("data-shows", state);
    fill(slot,
      Array.from({ length: quorum }, (_, at) => h("span", { class: at < names.length ? "pip full" : "pip" })),
      h("span", { class: "tally" }, t("tally", { count: names.length, quorum })), " ",
      has_mine && h("strong", { class: "mine" }, t("your-vote")), " ",
      h("bdi", { title: names.join(", ") }, names.join(", ")));
  });
}
