// Building elements. Strings only ever become text nodes, so nothing from outside is markup.

const SVG = "http://www.w3.org/2000/svg";
const ADDRESS = /(https?:\/\/[^\s<>()⟨]*[^\s<>()⟨.,;:!?'"])/;
const TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };

/**
 * @param {string} tag
 * @param {Record<string, any>} [attributes] `on…` adds a listener; false and null are left out.
 * @param {...any} children
 * @returns {any}
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** As `h`, inside a drawing. */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS(SVG, tag), attributes, children);
}

/** Replaces an element's children, leaving out the absent ones. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child || child === 0));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Markdown that the bridge has turned into styled spans. A link's text is always its address. */
export function prose(spans) {
  const linked = (text) =>
    text.split(ADDRESS).map((part, index) =>
      index % 2 ? h("a", { href: part, target: "_blank", rel: "noopener noreferrer" }, part) : part,
    );
  const nodes = spans.map(({ style, text }, index) => {
    if (style === "pre") return h("pre", {}, text);
    if (TAGS[style]) return h(TAGS[style], {}, text);
    // A code block brings its own line end.
    return linked(spans[index - 1]?.style === "pre" ? text.replace(/^\n+/, "") : text);
  });
  return h("div", { class: "prose", dir: "auto" }, nodes);
}

const speaker = h("div", { class: "unseen", role: "status" });

/** Has a screen reader say something without moving the focus. */
export function announce(text) {
  if (!speaker.isConnected) document.body.append(speaker);
  speaker.textContent = text;
}
