// Seeded taps, double taps and keystrokes, while asks arrive, settle and change their size.
//
// It knows nothing of how the page is built. It finds controls by their tags, and tells asks apart by a mark such as
// `«7»` in their texts.

import assert from "node:assert/strict";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ANA, BO, Bridge, DEPLOYER } from "./bridge.js";
import { follow, newPage } from "./browser.js";

const INPUTS_EACH = 500;
const RUNS = [[390, 1], [1280, 2], [390, 3], [1280, 4]];
const KEYS = ["1", "2", "2", "3", "Enter", "Enter", "Enter", "ArrowRight", "ArrowRight", "ArrowLeft", "Space", "Tab", "p"];
const PICTURE = Buffer.from("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==", "base64");

export default function storm() {
  for (const [width, seed] of RUNS) {
    it(`${INPUTS_EACH} hurried inputs at ${width} pixels send only what was aimed at, seed ${seed}`, async (test) => {
      const bridge = await Bridge.start(test);
      const page = await newPage(test, bridge.url, { viewport: { width, height: 800 } });
      await page.addInitScript(witness);
      const random = generator(seed);
      const agents = new Agents(bridge, generator(-seed), await bridge.upload("dot.png", PICTURE));
      for (let count = 0; count < 4; count++) await agents.ask();
      await follow(page, await bridge.link(ANA));
      for (let inputs = 0; inputs < INPUTS_EACH; ) inputs += await act(page, agents, random, width);
      const sends = await page.evaluate("sends");
      test.diagnostic(`${sends.length} sends, on ${agents.marks.size} asks`);
      const isMeant = ({ id, mark, unaimed }) => mark === agents.marks.get(id) && unaimed.length === 0;
      assert.deepEqual(sends.filter((send) => !isMeant(send)), []);
      assert.ok(sends.length >= 5, "too little was sent for the test to mean anything");
    });
  }
}

function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  const random = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  return Object.assign(random, { pick: (list) => list[Math.floor(random() * list.length)] });
}

/** Does one thing as a hurried person would, and returns how many inputs that was. */
async function act(page, agents, random, width) {
  const kind = random();
  if (kind < 0.16) {
    // The person goes on to the next ask and answers it, having read it or not.
    await agents.change();
    for (const key of ["Escape", "ArrowRight"]) await page.keyboard.press(key);
    await (random() < 0.6 ? page.evaluate(() => globalThis.read()) : sleep(random.pick([0, 200])));
    if (random() < 0.5) return 2 + (await tap(page, agents, random, width, 0));
    for (const key of [random.pick(["1", "2"]), "Enter"]) await page.keyboard.press(key);
    return 4;
  }
  if (kind < 0.7) {
    await page.keyboard.press(random.pick(KEYS));
    return 1;
  }
  return tap(page, agents, random, width, random());
}

async function tap(page, agents, random, width, kind) {
  const [x, y] = await page.evaluate((numbers) => globalThis.target(numbers), [kind, random(), random(), random()]);
  // The world changes between aiming and tapping.
  const change = random();
  if (change < 0.3) await agents.change();
  else if (change < 0.34) await page.setViewportSize({ width, height: 600 + Math.round(300 * random()) });
  else if (change < 0.4) await page.mouse.wheel(0, Math.round(600 * random()) - 350);
  await page.mouse.click(x, y);
  if (random() < 0.6) return 1;
  await sleep(random.pick([0, 40, 120, 220]));
  await page.mouse.click(x, y);
  return 1;
}

class Agents {
  marks = new Map();

  constructor(bridge, random, picture) {
    Object.assign(this, { bridge, random, picture });
  }

  async ask() {
    const mark = `«${this.marks.size}»`;
    const labels = (count, name = "Choice") => Array.from({ length: count }, (_, at) => `${name} ${"abcdefghijklmn"[at]} ${mark}`);
    const lines = (most) => "A line of text.\n".repeat(1 + Math.floor(most * this.random()));
    const simple = { question: `Go on with ${mark}?`, options: labels(2) };
    const shape = this.random.pick([
      simple, simple, simple,
      { ...simple, details: lines(8) },
      { ...simple, options: labels(14) },
      { ...simple, options: labels(3), multi_select: true },
      { ...simple, options: labels(3).map((label) => ({ label, preview: lines(12) })) },
      { ...simple, attachments: [this.picture] },
      { ...simple, quorum: 2 },
      { questions: [simple, { question: `And then ${mark}?`, options: labels(3, "Then") }] },
    ]);
    const made = await this.bridge.ask({ ...shape, timeout_seconds: 600 + Math.round(3000 * this.random()) });
    this.marks.set(made.id, mark);
  }

  async change() {
    const { asks } = await this.bridge.call(DEPLOYER, "/v1/asks?status=pending");
    const [made, kind] = [this.random.pick(asks), this.random()];
    if (asks.length < 4 || (kind < 0.4 && asks.length < 7)) return this.ask();
    // Any of these may be refused, if the page has just answered.
    const send = (token, verb, body) => this.bridge.request(token, `/v1/asks/${made.id}/${verb}`, body).then((reply) => reply.text());
    if (kind < 0.6) return send(DEPLOYER, "comments", { text: "One more thing.\n".repeat(3) });
    if (kind < 0.8) return send(DEPLOYER, "cancel", {});
    return send(BO, "answer", { answers: made.questions.map(({ id, options }) => ({ id, selected: [options[0].label] })) });
  }
}

/**
 * Runs in the page. It notes where every control is in each frame that changes, and judges each input by the frame of 300 ms before.
 *
 * A tap is aimed if its control was under the finger then. A key is aimed at an ask if that ask had the focus then, or
 * was the only one with options. It is aimed at an option of that ask if it names the option or the option has the focus.
 */
function witness() {
  const CONTROLS = "button, label, a, summary, textarea";
  const AVOIDED = /^(Sign out|Notify me|History|Admin|Download)/;
  const [frames, aimed, clippers] = [[], new Set(), new WeakMap()];
  const sends = (globalThis.sends = []);
  let lastMark = null;

  // A link to an ask that has ended may quote its answer, and is no option.
  const labelOf = (control) => control.matches("button, label") && /(Choice|Then) \w «\d+»/.exec(control.textContent)?.[0];
  function markOf(element) {
    const marks = new Set(element?.textContent.match(/«\d+»/g));
    if (marks.size === 0) return element ? markOf(element.parentElement) : null;
    return marks.size === 1 ? [...marks][0] : null;
  }

  function boxOf(control) {
    const clips = (element) => (element ? [...(getComputedStyle(element).overflowY === "visible" ? [] : [element]), ...clips(element.parentElement)] : []);
    if (!clippers.has(control)) clippers.set(control, clips(control.parentElement));
    const boxes = [control, ...clippers.get(control)].map((element) => element.getBoundingClientRect());
    const side = (name, pick, edge) => pick(edge, ...boxes.map((box) => box[name]));
    const box = { left: side("left", Math.max, 0), top: side("top", Math.max, 0), right: side("right", Math.min, innerWidth), bottom: side("bottom", Math.min, innerHeight) };
    const cover = document.querySelector("dialog[open]");
    return box.left < box.right && box.top < box.bottom && (!cover || cover.contains(control)) ? box : null;
  }

  function note(at) {
    for (const element of document.querySelectorAll(`[role=search], ${CONTROLS}`)) {
      if (!element.inert && (element.role === "search" || AVOIDED.test(element.textContent))) element.inert = true;
    }
    const controls = [...document.querySelectorAll(CONTROLS)].filter((control) => !control.closest("[inert]"));
    frames.push({ at, focus: document.activeElement, boxes: new Map(controls.map((control) => [control, boxOf(control)])) });
    while (frames[1]?.at < at - 10_000) frames.shift();
    isDue = false;
  }
  let isDue = false;
  const noteSoon = () => (isDue ||= Boolean(requestAnimationFrame(note)));
  new MutationObserver(noteSoon).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  for (const name of ["scroll", "resize", "load", "focusin", "focusout", "input"]) addEventListener(name, noteSoon, true);
  const before = (event) => frames.findLast(({ at }) => at <= event.timeStamp - 300) ?? { focus: null, boxes: new Map() };

  let down = null;
  addEventListener("pointerdown", (event) => (down = event), true);
  addEventListener("click", (event) => {
    if (event.detail === 0 || !down) return;
    const control = event.target.closest(CONTROLS);
    const box = before(down).boxes.get(control);
    const isAimed = box && down.x >= box.left - 1 && down.x <= box.right + 1 && down.y >= box.top - 1 && down.y <= box.bottom + 1;
    lastMark = isAimed ? markOf(control) : null;
    if (isAimed) aimed.add(labelOf(control));
  }, true);

  addEventListener("keydown", (event) => {
    const { focus, boxes } = before(event);
    const options = [...boxes.keys()].filter(labelOf);
    const marks = new Set(options.map(markOf));
    const mark = marks.size === 1 ? [...marks][0] : markOf(focus?.isConnected ? focus : null);
    const focused = event.target.closest(CONTROLS);
    lastMark = boxes.get(focused) ? mark : null;
    const isNamed = (option) => /^\d+/.exec(option.textContent.trim())?.[0].includes(event.key) || option === focused;
    for (const option of options.filter((option) => markOf(option) === mark && isNamed(option))) aimed.add(labelOf(option));
  }, true);

  const send = globalThis.fetch;
  globalThis.fetch = (url, options) => {
    const id = /asks\/(\w+)\/(answer|dismiss)/.exec(url)?.[1];
    const labels = id ? (JSON.parse(options.body).answers ?? []).flatMap(({ selected }) => selected) : [];
    if (id) sends.push({ id, labels, mark: lastMark, unaimed: labels.filter((label) => !aimed.has(label)) });
    return send(url, options);
  };

  /** Waits until an option has been in sight for a moment, which takes longer on a busy machine. */
  globalThis.read = async () => {
    const isRead = ([control, box]) => box && labelOf(control) && control.isConnected && frames.at(-1).boxes.get(control);
    const giveUp = performance.now() + 2500;
    while (performance.now() < giveUp && ![...before({ timeStamp: performance.now() - 200 }).boxes].some(isRead)) {
      await new Promise((done) => setTimeout(done, 50));
    }
  };

  /** A point on a control that is in sight, and more often than not on an option. */
  globalThis.target = ([kind, which, across, down]) => {
    const shown = [...(frames.at(-1)?.boxes ?? [])].filter(([control, box]) => box && !control.disabled && control.ariaDisabled !== "true");
    const options = shown.filter(([control]) => labelOf(control));
    const from = kind < 0.55 && options.length > 0 ? options : shown;
    const { left, top, right, bottom } = from[Math.floor(which * from.length)]?.[1] ?? { left: 5, top: 300, right: 50, bottom: 400 };
    return [Math.round(left + (right - left) * (0.1 + 0.8 * across)), Math.round(top + (bottom - top) * (0.1 + 0.8 * down))];
  };
}
