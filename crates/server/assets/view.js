// Drawing the page from descriptions of it. Strings only ever become text nodes, so nothing from outside is markup.
//
// An element is kept for as long as its tag and its `key`, or else its class, stay the same. So a redraw never
// disturbs typing, and a control that gets a new meaning must get a new key.

const SVG = "http://www.w3.org/2000/svg";
const PROPERTIES = ["value", "checked"];

/** @type {WeakMap<Node, VNode | string>} */
const drawn = new WeakMap();
/** @type {() => Child} */
let page = () => null;
let isDue = false;

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 * @returns {VNode}
 */
export function h(tag, attributes = {}, ...children) {
  return { tag, attributes, children: flatten(children) };
}

/**
 * Makes `view` the whole page.
 * @param {() => Child} view
 */
export function mount(view) {
  page = view;
  redrawNow();
}

/** Redraws once the running code has finished. Every listener in a description calls this. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => isDue && redrawNow());
}

export function redrawNow() {
  isDue = false;
  patchChildren(document.body, flatten(page()));
  window.dispatchEvent(new Event("drawn"));
}

/**
 * Redraws, and puts the focus on the first element that matches.
 * @param {string} selector
 */
export function focusOn(selector) {
  redrawNow();
  const element = document.querySelector(selector);
  if (element instanceof HTMLElement) element.focus();
}

/**
 * @param {Child} child
 * @returns {(VNode | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (typeof child === "number") return [`${child}`];
  return child ? [child] : [];
}

/** @param {VNode | string | undefined} node */
function identity(node) {
  return typeof node === "object" ? `${node.tag} ${node.attributes.key ?? node.attributes.class ?? ""}` : typeof node;
}

/**
 * @param {Element} parent
 * @param {(VNode | string)[]} children
 */
function patchChildren(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  // Nodes that something else has added, such as a browser's extension, are left alone.
  const own = [...parent.childNodes].filter((node) => drawn.has(node));
  for (const node of own.reverse()) {
    const name = identity(drawn.get(node));
    spare.set(name, spare.get(name) ?? []).get(name)?.push(node);
  }
  const nodes = children.map((child) => patch(spare.get(identity(child))?.pop() ?? create(parent, child), child));
  // The unused nodes go first, so that the others need not move. A node that moves loses the focus.
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    while (next && !drawn.has(next)) next = next.nextSibling;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Element} parent
 * @param {VNode | string} child
 */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode("");
  const isDrawing = child.tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

/**
 * @param {ChildNode} node
 * @param {VNode | string} next
 */
function patch(node, next) {
  const last = drawn.get(node);
  if (last === next) return node;
  drawn.set(node, next);
  if (typeof next === "string") {
    node.nodeValue = next;
    return node;
  }
  const element = /** @type {Element} */ (node);
  const before = typeof last === "object" ? last.attributes : {};
  patchChildren(element, next.children);
  for (const name of Object.keys({ ...before, ...next.attributes })) {
    const value = next.attributes[name];
    if (name.startsWith("on")) Reflect.set(element, name, typeof value === "function" ? redrawing(value) : null);
    else if (PROPERTIES.includes(name) && element.tagName !== "OPTION") setProperty(element, name, value);
    else if (name === "key" || value === before[name]) continue;
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : `${value}`);
  }
  return node;
}

/** @type {(element: Element, name: string, value: unknown) => void} */
function setProperty(element, name, value) {
  // Setting even the same text would move the caret.
  if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
}

/** @param {(event: never) => unknown} listener */
function redrawing(listener) {
  return (/** @type {never} */ event) => {
    listener(event);
    redraw();
  };
}
