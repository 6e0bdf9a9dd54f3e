// Building elements. Strings only ever become text nodes, so nothing from outside is markup.

const SVG = "http://www.w3.org/2000/svg";
const BLOCKS = ["pre", "drawing"];
/** @type {Record<string, keyof HTMLElementTagNameMap>} */
const TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * Like `h`, but builds an SVG element.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS(SVG, tag), attributes, children);
}

/**
 * Replaces an element's children, leaving out the absent ones.
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
  return element;
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (typeof child === "number") return [`${child}`];
  return child ? [child] : [];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : `${value}`);
  }
  return fill(element, children);
}

/**
 * Renders the styled spans that the bridge made from an agent's text. A link's text is always its address.
 * @param {Prose} spans
 */
export function styled(spans) {
  return spans.map(({ style, text }, index) => {
    if (style === "link") return h("a", { href: text, target: "_blank", rel: "noopener noreferrer" }, text);
    if (style === "drawing") return h("pre", { class: "drawing", dir: "ltr", tabindex: 0 }, text);
    if (style === "pre") return h("pre", {}, text);
    if (TAGS[style]) return h(TAGS[style], {}, text);
    // A code block brings its own line end.
    return BLOCKS.includes(spans[index - 1]?.style) ? text.replace(/^\n+/, "") : text;
  });
}

/** @param {Prose} spans */
export const prose = (spans) => h("div", { class: "prose", dir: "auto" }, styled(spans));

const speaker = h("div", { class: "unseen", role: "status" });

/**
 * Has a screen reader say something without moving the focus.
 * @param {string} text
 */
export function announce(text) {
  if (!speaker.isConnected) document.body.append(speaker);
  speaker.textContent = text;
}
