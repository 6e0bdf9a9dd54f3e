// A search by the bridge, which looks through every ask, and the fields that set it.

import { get } from "./api.js";
import { h, redraw } from "./view.js";
import { t } from "./words.js";

const TYPING_MS = 200;

export class Search {
  /** @type {Filter} */
  filter = {};
  /** @type {Row[]} */
  found = [];
  isRunning = false;
  hasFailed = false;
  hasMore = false;
  #runs = 0;
  #timer = 0;
  #isStale = false;

  /**
   * @param {Filter} fixed The parameters that the person cannot change.
   * @param {number} wanted How many asks to find before stopping.
   */
  constructor(fixed, wanted) {
    this.fixed = fixed;
    this.wanted = wanted;
  }

  /** Searches again after a moment, so that many changes cause one search. */
  runSoon() {
    this.isRunning = true;
    this.#timer ||= setTimeout(() => this.run(), TYPING_MS);
  }

  /** Searches again because the asks have changed. It lets a running search finish, or a busy bridge would starve it. */
  refresh() {
    this.#isStale = this.isRunning;
    if (!this.isRunning) this.runSoon();
  }

  /** One request looks through only so many asks, so this goes on until it has found enough or reached the end. */
  async run() {
    clearTimeout(this.#timer);
    [this.#timer, this.isRunning] = [0, true];
    const [mine, found] = [++this.#runs, /** @type {Row[]} */ ([])];
    let cursor = "";
    do {
      const page = await get("/inbox/asks", { ...this.filter, ...this.fixed, cursor }).catch(() => null);
      if (mine !== this.#runs) return;
      found.push(...(page?.asks ?? []));
      [cursor, this.hasFailed] = [page?.next_cursor ?? "", !page];
    } while (cursor && found.length < this.wanted);
    Object.assign(this, { found, isRunning: this.#timer !== 0, hasMore: cursor !== "" });
    if (this.#isStale) this.refresh();
    redraw();
  }

  /** @type {(name: string) => (event: Event) => void} */
  setter(name) {
    return ({ target }) => {
      this.filter[name] = /** @type {HTMLInputElement} */ (target).value;
      this.runSoon();
    };
  }

  box() {
    return h("input", { type: "search", placeholder: t("search"), "aria-label": t("search"), value: this.filter.q ?? "", oninput: this.setter("q") });
  }

  /** @type {(name: string, choices: string[][]) => Child} */
  menu(name, choices) {
    return (choices.length > 1 || this.filter[name]) && h("select", { key: name, "aria-label": t(`all-${name}`), value: this.filter[name] ?? "", oninput: this.setter(name) },
      h("option", { value: "" }, t(`all-${name}`)), choices.map(([value, label]) => h("option", { value }, label ?? value)));
  }

  /** What to say in place of a list that is empty. */
  get emptyText() {
    if (this.isRunning) return t("searching");
    return this.hasFailed ? t("offline") : t("no-match");
  }
}
