// Showing the styled spans that the bridge made from an agent's or a person's text.

import { h } from "./view.js";

const BLOCKS = ["pre", "wrapped", "table"];
/** @type {Record<string, string>} */
const TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };

/**
 * A link's text is always its address.
 * @param {Prose} spans
 * @returns {Child}
 */
export function styled(spans) {
  return spans.map((span, index) => {
    if ("rows" in span) return table(span);
    const { style, text } = span;
    if (style === "link") return h("a", { href: text, target: "_blank", rel: "noopener noreferrer" }, text);
    if (style === "pre") return h("pre", { class: "sideways", dir: "ltr", tabindex: 0 }, text);
    if (style === "wrapped") return h("pre", { class: "wrapped", dir: "ltr" }, text);
    if (TAGS[style]) return h(TAGS[style], {}, text);
    // A block brings its own line end.
    return BLOCKS.includes(spans[index - 1]?.style) ? text.replace(/^\n+/, "") : text;
  });
}

/** @param {Table} table */
function table({ alignments, rows: [headers, ...body] }) {
  /** @type {(tag: string, cells: Span[][]) => Child} */
  const row = (tag, cells) => h("tr", {}, cells.map((cell, column) => h(tag, { class: alignments[column] }, styled(cell))));
  return h("div", { class: "sideways", tabindex: 0 },
    h("table", {}, h("thead", {}, row("th", headers)), h("tbody", {}, body.map((cells) => row("td", cells)))));
}

/** @param {Prose} spans */
export const prose = (spans) => h("div", { class: "prose", dir: "auto" }, styled(spans));

/** @param {Prose} spans */
export const plain = (spans) => spans.map((span) => ("text" in span ? span.text : "")).join("");
