// One headless browser for all of the inbox's tests, and what a person does in it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { ANA, PATIENCE_MS } from "./bridge.js";

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
export const PHONE = { viewport: { width: 390, height: 780 }, hasTouch: true };
export const DESKTOP = { viewport: { width: 1280, height: 800 } };

let launched;
export const browser = () => (launched ??= chromium.launch({ executablePath: process.env.CHROMIUM, args: QUIET }));

/** A browser profile of its own. The test fails on a script error, a policy violation, a dialog or a request to another site. */
export async function newPage(test, base, options = {}) {
  const context = await (await browser()).newContext({ ...DESKTOP, ...options, baseURL: base });
  const faults = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (message) => /Content Security Policy|TrustedHTML/.test(message.text()) && faults.push(message.text()));
  context.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  context.on("request", (request) => request.url().replace(/^blob:/, "").startsWith(base) || faults.push(`request: ${request.url()}`));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return context.newPage();
}

export async function follow(page, link) {
  await page.goto(link);
  await page.locator("form button").click();
  await page.locator("nav").waitFor({ state: "attached" });
  return page;
}

export async function signIn(test, bridge, { token = ANA, base = bridge.url, ...options } = {}) {
  return follow(await newPage(test, base, options), await bridge.link(token));
}

export async function newTab(page, address = "/") {
  const tab = await page.context().newPage();
  await tab.goto(address);
  return tab;
}

export const button = (page, name) => page.getByRole("button", { name });
export const row = (page, { id }) => page.locator(`.list [data-row=${id}]`);
export const pane = (page, { id }) => page.locator(`.pane[data-ask=${id}]`);
export const says = (page, text) => page.locator(".pane > footer").getByText(text).waitFor();
export const given = ({ answers }) => answers.map(({ selected, text, notes }) => [selected, text, notes]);

export async function open(page, made) {
  await page.goto(`/#/asks/${made.id}`);
  await pane(page, made).waitFor();
  return pane(page, made);
}

/** Takes the moment that a person needs to see what is on the screen. */
export function look(page, milliseconds = 450) {
  return page.evaluate((wait) => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done, wait)))), milliseconds);
}

const tappedAt = new WeakMap();

/** A tap that is aimed, and is no repeat of the last. */
export async function tap(control) {
  const page = control.page();
  await control.evaluate((element) => element.scrollIntoView({ block: "nearest" }));
  await look(page, Math.max(450, (tappedAt.get(page) ?? 0) + 750 - Date.now()));
  await page.mouse.click(...(await centre(control)));
  tappedAt.set(page, Date.now());
}

export async function centre(control) {
  const { x, y, width, height } = await control.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** The paths of the answers and dismissals that the page sends from now on. */
export function watchSends(page) {
  const sent = [];
  page.context().on("request", (request) => /\/(answer|dismiss)$/.test(request.url()) && sent.push(new URL(request.url()).pathname));
  return sent;
}

export async function assertAccessible(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  const { violations, passes } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  assert.ok(passes.length > 5);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`), []);
}

export async function assertFitsWidth(page) {
  const tooWide = () => [...document.querySelectorAll("html, .scroll, header, footer")].filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML.slice(0, 80));
  assert.deepEqual(await page.evaluate(tooWide), []);
}
