// The rule that a control which chooses or sends takes only a tap or a key that was aimed at it.
//
// Such a control has the attribute `data-aimed`. The layout keeps these controls still, but scrolling, a turned phone
// or another screen can yet put one under a finger that was meant for something else. So the page remembers where
// each has been, and refuses a tap unless the control lay under that point for long enough to be seen there.

/** A person needs about 300 ms to react to what they see. The rest allows for the screen's own delay. */
const STEADY_MS = 400;
/** Taps this close in time and place are one repeated tap, which was aimed when the first of them was made. */
const REPEAT = { ms: 700, pixels: 24 };
/** Boxes have fractions of pixels, and the places of taps may be rounded. */
const SLOP = 1;
const REMEMBER_MS = 10_000;
const CONTROLS = "[data-aimed]";

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

/**
 * Where each control has been, oldest first. The box is null while it could not be seen or used.
 * @type {WeakMap<Element, {box: Box | null, since: number}[]>}
 */
const trails = new WeakMap();
let lastTap = { x: 0, y: 0, at: -Infinity, firstAt: -Infinity };
let isMeasuring = false;

/** @param {() => void} missed Tells the person that their tap or key was not taken. */
export function guardAim(missed) {
  for (const name of ["drawn", "scroll", "resize", "visibilitychange", "close"]) window.addEventListener(name, measureSoon, true);
  for (const name of ["scroll", "resize"]) window.visualViewport?.addEventListener(name, measureSoon);
  // A hidden page gets no frames.
  document.addEventListener("visibilitychange", () => document.hidden && measure());
  window.addEventListener("pointerdown", noteTap, true);
  window.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && controlOf(event) && event.preventDefault(), true);
  window.addEventListener("click", (event) => {
    const control = controlOf(event);
    if (!control) return;
    const isUsable = control.ariaDisabled !== "true";
    // A click with no count comes from a key or from assistive technology.
    if (isUsable && (event.detail === 0 ? wasInSight(control, event) : wasUnderTap(control))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    // The tap has given the control the focus, and the next Space or Enter would press it.
    const frame = control.closest(".pane")?.querySelector(".scroll");
    if (event.detail > 0 && frame instanceof HTMLElement) frame.focus();
    if (isUsable) missed();
  }, true);
}

/**
 * Whether a control had been on the screen for long enough when a key was pressed. If not, it is brought into view.
 * @param {Element} control
 * @param {Event} event
 */
export function wasInSight(control, event) {
  const was = wasAlways(control, event.timeStamp, () => true);
  if (!was) control.scrollIntoView({ block: "nearest" });
  return was;
}

/**
 * Whether a control had been part of the page for long enough at an event, even if it was scrolled out of sight.
 * @param {Element} control
 * @param {Event} event
 */
export function wasThere(control, event) {
  return (trails.get(control)?.[0].since ?? Infinity) <= event.timeStamp - STEADY_MS;
}

/** @param {Element} control */
function wasUnderTap(control) {
  const { x, y, firstAt } = lastTap;
  const isUnder = (/** @type {Box} */ { left, top, right, bottom }) => x >= left - SLOP && x <= right + SLOP && y >= top - SLOP && y <= bottom + SLOP;
  return wasAlways(control, firstAt, isUnder);
}

/**
 * Whether `holds` was true of the control's place from `STEADY_MS` before `at` until now.
 * @type {(control: Element, at: number, holds: (box: Box) => boolean) => boolean}
 */
function wasAlways(control, at, holds) {
  const trail = trails.get(control) ?? [];
  const first = trail.findLastIndex(({ since }) => since <= at - STEADY_MS);
  return first >= 0 && trail.slice(first).every(({ box }) => box && holds(box));
}

/** @param {PointerEvent} event */
function noteTap(event) {
  const [x, y] = onScreen(event.clientX, event.clientY);
  const isRepeat = event.timeStamp - lastTap.at < REPEAT.ms && Math.hypot(x - lastTap.x, y - lastTap.y) < REPEAT.pixels;
  lastTap = { x, y, at: event.timeStamp, firstAt: isRepeat ? lastTap.firstAt : event.timeStamp };
}

/** @param {Event} event */
function controlOf({ target }) {
  return target instanceof Element ? target.closest(CONTROLS) : null;
}

function measureSoon() {
  if (isMeasuring) return;
  isMeasuring = true;
  requestAnimationFrame(() => {
    isMeasuring = false;
    measure();
  });
}

function measure() {
  const now = performance.now();
  const isCovered = document.hidden || document.querySelector("dialog[open]");
  for (const control of document.querySelectorAll(CONTROLS)) {
    const box = isCovered || control.ariaDisabled === "true" ? null : visiblePart(control);
    const trail = trails.get(control) ?? [];
    if (trail.length === 0 || JSON.stringify(trail.at(-1)?.box) !== JSON.stringify(box)) trail.push({ box, since: now });
    while (trail.length > 1 && trail[1].since < now - REMEMBER_MS) trail.shift();
    trails.set(control, trail);
  }
}

/**
 * @param {Element} control
 * @returns {Box | null}
 */
function visiblePart(control) {
  const own = control.getBoundingClientRect();
  const frame = (control.closest(".scroll") ?? document.documentElement).getBoundingClientRect();
  const [left, top] = onScreen(Math.max(own.left, frame.left), Math.max(own.top, frame.top));
  const [right, bottom] = onScreen(Math.min(own.right, frame.right), Math.min(own.bottom, frame.bottom));
  return left < right && top < bottom ? { left, top, right, bottom } : null;
}

/**
 * A phone's keyboard slides the page without scrolling it, so places are counted from the screen's corner.
 * @type {(x: number, y: number) => [number, number]}
 */
function onScreen(x, y) {
  return [x - (window.visualViewport?.offsetLeft ?? 0), y - (window.visualViewport?.offsetTop ?? 0)];
}
