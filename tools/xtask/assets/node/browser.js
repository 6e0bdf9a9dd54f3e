// A browser, signed in to the bridge that `cargo xtask e2e` has started.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { connect, createServer } from "node:net";
import { after, afterEach, before } from "node:test";
import { chromium } from "playwright-core";

export const { BRIDGE, STAGE, AGENT_TOKEN, OTHER_AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, CHROMIUM, SCREENSHOTS } = process.env;

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

let browser;
/** Script errors, policy violations, dialogs and requests to other sites. */
const faults = [];

before(async () => {
  browser = await chromium.launch({ executablePath: CHROMIUM, args: QUIET });
});
after(() => browser.close());
afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  for (const token of [AGENT_TOKEN, OTHER_AGENT_TOKEN]) {
    const { asks } = await call(token, "/v1/asks?status=pending");
    await Promise.all(asks.map(({ id }) => call(token, `/v1/asks/${id}/cancel`, {})));
  }
  assert.deepEqual(faults.splice(0), []);
});

export async function call(token, path, body) {
  const options = { headers: { Authorization: `Bearer ${token}` }, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  const response = await fetch(BRIDGE + path, options);
  const reply = await response.json();
  assert.ok(response.ok, JSON.stringify(reply));
  return reply;
}

export async function upload(name, body) {
  const options = { method: "POST", body, headers: { Authorization: `Bearer ${AGENT_TOKEN}` } };
  const response = await fetch(`${BRIDGE}/v1/attachments?${new URLSearchParams({ name })}`, options);
  assert.equal(response.status, 201);
  return (await response.json()).id;
}

export const ask = (request, token = AGENT_TOKEN) => call(token, "/v1/asks", request);
export const reread = ({ id }, wait = 0) => call(ANA_TOKEN, `/v1/asks/${id}?wait=${wait}`);
export const settled = (made) => reread(made, 30);
export const row = (page, { id }) => page.locator(`[data-ask=${id}]:visible`);

/** Has something done on the stand-ins: see `browser.rs` in `tools/xtask`. */
export async function stage(action, body = {}) {
  const response = await fetch(`${STAGE}/${action}`, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  assert.equal(response.status, 200);
}

export async function newPage(options = {}, base = BRIDGE) {
  const page = await (await browser.newContext(options)).newPage();
  page.setDefaultTimeout(45_000);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content Security Policy|TrustedHTML/.test(message.text()) && faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => request.url().replace(/^blob:/, "").startsWith(base) || faults.push(`request: ${request.url()}`));
  return page;
}

export async function signIn(token = ANA_TOKEN, options = {}, base = BRIDGE) {
  const page = await newPage(options, base);
  await page.goto(base + (await call(token, "/v1/logins", {})).path);
  await page.locator("form button").click();
  await page.locator(".empty:visible, .list .card").first().waitFor();
  return page;
}

/** The page ignores a click that comes just after its list has moved. */
export const settle = (page) => page.waitForTimeout(600);

export async function assertAccessible(page) {
  await page.evaluate(AXE);
  const { violations, passes } = await page.evaluate("axe.run()");
  assert.ok(passes.length > 10);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`), []);
}

export async function assertFitsWidth(page) {
  assert.equal(await page.evaluate("document.documentElement.scrollWidth - innerWidth"), 0);
}

/** A way to the bridge that can be cut, open sockets and all. */
export async function wire(test) {
  const sockets = new Set();
  let isCut = false;
  const server = createServer((near) => {
    if (isCut) return near.destroy();
    const far = connect(new URL(BRIDGE).port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from.on("error", () => {}).on("close", () => to.destroy()));
      from.pipe(to);
    }
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const cut = () => {
    isCut = true;
    sockets.forEach((socket) => socket.destroy());
  };
  test.after(() => {
    cut();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, cut, mend: () => (isCut = false) };
}
