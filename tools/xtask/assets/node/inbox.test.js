import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { deploy, plan, release } from "./samples.js";
import {
  AGENT_TOKEN, ANA_TOKEN, BO_TOKEN, BRIDGE, OTHER_AGENT_TOKEN, SCREENSHOTS,
  ask, assertAccessible, assertFitsWidth, call, newPage, reread, row, settle, settled, signIn, stage, upload, wire,
} from "./browser.js";

const button = (within, name) => within.getByRole("button", { name });
const given = ({ answers }) => answers.map(({ selected, text, notes }) => [selected, text, notes]);

test("a link signs in once, and signing out ends it", async () => {
  const page = await newPage();
  await page.goto(BRIDGE);
  await page.getByText("askbridge login").waitFor();
  await assertAccessible(page);
  const link = BRIDGE + (await call(BO_TOKEN, "/v1/logins", {})).path;
  await page.goto(link);
  await page.reload();
  await assertAccessible(page);
  await button(page, "Sign in").click();
  await page.getByText("Nothing is waiting on you.").waitFor();
  assert.equal(page.url(), `${BRIDGE}/`);
  assert.equal(await page.evaluate("document.cookie"), "");
  assert.equal(await page.getByRole("link", { name: "Admin" }).count(), 0);
  await button(page, "Sign out").click();
  await page.getByText("askbridge login").waitFor();
  await page.goto(link);
  await button(page, "Sign in").click();
  await page.getByText("has been used or has expired").waitFor();
});

test("asks arrive live, oldest first, and one click answers", async () => {
  const page = await signIn();
  const [first, second] = [await ask(deploy), await ask({ question: "Merge it?", options: ["Yes", "No"] }, OTHER_AGENT_TOKEN)];
  await row(page, second).waitFor();
  await row(page, first).waitFor();
  assert.deepEqual(await page.locator(".list .card h2").allInnerTexts(), [`#${first.code} deployer`, `#${second.code} reviewer`]);
  assert.equal(await page.title(), "(2) askbridge");
  assert.match(decodeURIComponent(await page.locator("link[rel=icon]").getAttribute("href")), />2<\/text>/);
  await page.getByRole("searchbox").fill("MERGE");
  await row(page, first).waitFor({ state: "hidden" });
  await settle(page);
  await button(row(page, second), "2 No").click();
  const outcome = await settled(second);
  assert.deepEqual([given(outcome), outcome.answered_by[0].via], [[[["No"], null, null]], "inbox"]);
  await row(page, second).getByText("You answered here").waitFor();
  assert.equal(await page.title(), "(1) askbridge");
});

test("an option that takes no note offers none, and a written one is never dropped", async () => {
  const bare = await ask({ question: "Merge it?", options: ["Yes", "No"], refuse_notes: true });
  const made = await ask({ question: "Run it?", options: [{ label: "Allow", allow_note: false }, "Deny"] });
  const page = await signIn();
  const card = row(page, made);
  await button(card, "Add a note").click();
  assert.equal(await button(row(page, bare), "Add a note").count(), 0);
  await card.getByLabel("Note").fill("add a test too");
  await settle(page);
  await button(card, "1 Allow").click();
  await card.getByText("takes no note").waitFor();
  assert.equal((await reread(made)).status, "pending");
  await button(card, "2 Deny").click();
  assert.deepEqual(given(await settled(made)), [[["Deny"], null, "add a test too"]]);
});

test("a number key chooses, and only Enter sends", async () => {
  const made = await ask(deploy);
  const page = await signIn();
  await page.keyboard.press("2");
  await settle(page);
  assert.equal((await reread(made)).status, "pending");
  await page.keyboard.press("Enter");
  assert.deepEqual(given(await settled(made)), [[["Production"], null, null]]);
});

test("keys meant for an ask that has just settled do not answer the next", async () => {
  const [first, second] = [await ask(deploy), await ask(deploy)];
  const page = await signIn();
  await row(page, second).waitFor();
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await call(AGENT_TOKEN, `/v1/asks/${first.id}/cancel`, {});
  await row(page, first).getByText("Cancelled").waitFor();
  await page.keyboard.press("2");
  await page.keyboard.press("Enter");
  await page.clock.runFor(1000);
  await page.keyboard.press("1");
  await page.keyboard.press("Enter");
  assert.deepEqual(given(await settled(second)), [[["Staging"], null, null]]);
});

test("a four-question form survives a reload and live updates", async () => {
  const made = await ask(plan);
  const page = await signIn();
  const card = row(page, made);
  await card.getByLabel("Fixed").check();
  await card.locator(".preview").getByText('every = "5m"').waitFor();
  await card.getByText("Add a note").click();
  await card.getByLabel("Note", { exact: true }).fill("until March");
  await button(card, "Next").click();
  await card.getByLabel("Finance").check();
  await card.getByLabel("Customer").check();
  await card.getByLabel("Other").pressSequentially("Leg");
  await row(page, await ask(deploy)).waitFor();
  await page.keyboard.type("al");
  await page.reload();
  assert.equal(await card.getByLabel("Other").inputValue(), "Legal");
  await card.getByRole("tab", { name: "Review" }).click();
  assert.ok(await button(card, "Submit").isDisabled());
  await card.getByRole("tab", { name: "Rollout" }).click();
  await card.getByLabel("Today").check();
  await card.getByLabel("Other").fill("After the freeze");
  await button(card, "Next").click();
  await card.getByLabel("Your answer").fill("retry_v2");
  await button(card, "Next").click();
  await card.getByText("Customer, Finance, Legal").waitFor();
  await assertAccessible(page);
  await button(card, "Submit").click();
  assert.deepEqual(given(await settled(made)), [
    [["Fixed"], null, "until March"],
    [["Customer", "Finance"], "Legal", null],
    [[], "After the freeze", null],
    [[], "retry_v2", null],
  ]);
});

test("an ask can be dismissed with a reason", async () => {
  const made = await ask(deploy);
  const page = await signIn();
  await button(page, "Dismiss").click();
  await page.getByLabel("Reason").fill("Not my call");
  await button(page, "Dismiss this ask").click();
  const { status, reason } = await settled(made);
  assert.deepEqual([status, reason], ["dismissed", "Not my call"]);
  await row(page, made).getByText("Dismissed by Ana").waitFor();
});

test("an answer from Slack closes the open form and shows in the timeline and history", async () => {
  const made = await ask(deploy);
  const page = await signIn();
  await stage("press", { ask: made, label: "2. Production" });
  await row(page, made).getByText("Answered by Bo on work").waitFor();
  assert.equal(await row(page, made).getByRole("button").count(), 0);
  await call(AGENT_TOKEN, `/v1/asks/${made.id}/collect`, {});
  await row(page, made).locator("summary").click();
  await page.locator(".timeline").getByText("Collected").waitFor();
  const steps = new Set(await page.locator(".timeline strong").allInnerTexts());
  assert.deepEqual([...steps], ["Asked", "Posted", "Answered", "Collected"]);
  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("searchbox").fill(made.code);
  await page.locator(`.settled[data-ask=${made.id}]:only-child:visible`).waitFor();
  assert.match(await row(page, made).innerText(), /Production/);
});

test("what ended during a lost connection shows its true outcome", async (context) => {
  const line = await wire(context);
  const page = await signIn(ANA_TOKEN, {}, line.url);
  const [answered, expiring] = [await ask(deploy), await ask({ ...deploy, timeout_seconds: 8 })];
  await row(page, expiring).waitFor();
  line.cut();
  await page.getByText("No connection to the bridge").waitFor();
  await settle(page);
  await button(row(page, answered), "Staging").click();
  await page.getByText("may not have been recorded").waitFor();
  await stage("press", { ask: answered, label: "2. Production" });
  assert.equal((await settled(expiring)).status, "expired");
  const missed = await ask(deploy);
  assert.equal(await row(page, expiring).getAttribute("data-status"), "pending");
  line.mend();
  await row(page, expiring).getByText("Expired", { exact: true }).waitFor();
  await row(page, answered).getByText("Answered by Bo").waitFor();
  await row(page, missed).waitFor();
  await page.getByText("No connection to the bridge").waitFor({ state: "hidden" });
});

test("hostile text stays text in every field", async () => {
  const hostile = (field) => `<img src=x onerror=alert(1)>"'></textarea><script>alert(2)</script>{$name}$&${field}`;
  const markdown = (field) => `${hostile(field)}\n\n[bank.example](javascript:alert(3)) ![pixel](https://tracker.example/p.png) <iframe src=/></iframe>`;
  const option = { label: hostile("label"), description: hostile("description"), preview: markdown("preview") };
  const made = await ask({
    source: hostile("source"), context: hostile("context"), details: markdown("details"), metadata: { [hostile("key")]: 1 }, on_timeout: "recommended",
    questions: [
      { id: hostile("id"), header: hostile("header"), question: hostile("question"), options: [option, "evil\u202etxt.exe", "W".repeat(200)] },
      { question: "界".repeat(2000), options: ["__proto__", "constructor"] },
    ],
  });
  const page = await signIn(ANA_TOKEN, { viewport: { width: 390, height: 800 } });
  const card = row(page, made);
  const assertShows = async (...fields) => {
    const text = await card.textContent();
    assert.deepEqual(fields.filter((field) => !text.includes(hostile(field))), []);
    assert.equal(await card.locator("img, script, iframe, [onerror], a:not([href^='https://'])").count(), 0);
    await assertFitsWidth(page);
  };
  await assertShows("source", "details", "header", "question", "label", "description", "preview");
  await card.getByText("evil⟨U+202E⟩txt.exe").waitFor();
  await card.getByRole("radio").first().check();
  await card.getByText("Add a note").click();
  await card.getByLabel("Note", { exact: true }).fill(hostile("note"));
  await button(card, "Next").click();
  await card.getByLabel("Other").fill(hostile("text"));
  await button(card, "Next").click();
  await assertShows("label", "note", "text");
  await button(card, "Submit").click();
  assert.deepEqual(given(await settled(made)), [[[option.label], null, hostile("note")], [[], hostile("text"), null]]);
  await card.locator("summary", { hasText: "You answered here" }).click();
  await card.locator(".timeline").waitFor();
  await assertShows("details", "question", "label", "note", "text");
});

test("a vote shows in the tally, can be changed, and settles the ask with a second", async () => {
  const made = await ask(release);
  const page = await signIn();
  const card = row(page, made);
  const [ship, wait] = [button(card, "Ship it"), button(card, "Wait for Monday")];
  await card.getByText("2 people must choose the same option").waitFor();
  await ship.getByText("0 of 2").waitFor();
  await ship.click();
  await ship.getByText("Your vote").waitFor();
  await button(card, "Add a note").click();
  await page.keyboard.type("if Bo ");
  await stage("press", { ask: made, label: "2. Wait for Monday" });
  await wait.getByText("Bo", { exact: true }).waitFor();
  await page.keyboard.type("says so");
  assert.deepEqual(await card.locator(".votes").allTextContents(), ["1 of 2 Your vote Ana", "1 of 2  Bo"]);
  assert.equal((await reread(made)).status, "pending");
  await wait.click();
  assert.deepEqual(given(await settled(made)), [[["Wait for Monday"], null, "Ana: if Bo says so"]]);
  await card.getByText("Answered by Bo, Ana", { exact: true }).click();
  const votes = card.locator(".timeline li", { hasText: "Voted" });
  await votes.first().waitFor();
  assert.deepEqual(await votes.locator("bdi").allTextContents(), ["Ana", "Ship it", "Bo · work", "Wait for Monday", "Ana", "Wait for Monday"]);
});

test("reminders and escalations show in the timeline", async () => {
  const made = await ask({ ...deploy, binding: "thread" });
  const page = await signIn(ANA_TOKEN, { locale: "es" });
  const events = async () => (await call(ANA_TOKEN, `/v1/asks/${made.id}/history`)).entries.map(({ event }) => event);
  for (const wanted of ["escalated", "reminded"]) {
    for (let tries = 0; !(await events()).includes(wanted); tries++) {
      assert.ok(tries < 100, `never ${wanted}`);
      await settle(page);
    }
  }
  await call(AGENT_TOKEN, `/v1/asks/${made.id}/cancel`, {});
  await row(page, made).locator("summary").click();
  for (const step of ["Recordatorio", "Escalada"]) await page.locator(".timeline").getByText(step).first().waitFor();
});

test("a picture is shown, text is previewed as text, and every file downloads whole", async () => {
  const page = await signIn(ANA_TOKEN, { viewport: { width: 390, height: 1600 } });
  const files = {
    "shot.png": await page.screenshot({ clip: { x: 0, y: 0, width: 300, height: 90 } }),
    "page.html": Buffer.from("<script>alert(1)</script>\r\nevil\u202etxt"),
    "long.log": Buffer.from(`${"a line é\n".repeat(50_000)}the end`),
    "core.bin": Buffer.from([0, 255, 1]),
  };
  const attachments = await Promise.all(Object.entries(files).map(([name, body]) => upload(name, body)));
  const card = row(page, await ask({ ...deploy, attachments }));
  assert.equal(await card.getByAltText("shot.png").evaluate((image) => image.naturalWidth), 300);
  const preview = (name) => card.getByRole("group", { name }).textContent();
  assert.equal(await preview("page.html"), "<script>alert(1)</script>\nevil⟨U+202E⟩txt");
  assert.equal(Buffer.byteLength(await preview("long.log")), 64 * 1024);
  await card.getByText("first 65.5 kB of 500 kB").waitFor();
  assert.equal(await card.locator(".view").count(), 3);
  await assertFitsWidth(page);
  await assertAccessible(page);
  for (const [name, body] of Object.entries(files)) {
    const [download] = await Promise.all([page.waitForEvent("download"), button(card, `Download: ${name}`).click()]);
    assert.equal(download.suggestedFilename(), name);
    assert.ok(body.equals(readFileSync(await download.path())), name);
  }
});

test("an admin retries a failed delivery", async () => {
  await stage("block");
  const made = await ask(deploy);
  const page = await signIn();
  await page.getByRole("link", { name: "Admin" }).click();
  await button(page, "Retry").waitFor();
  await stage("heal");
  await button(page, "Retry").click();
  await stage("press", { ask: made, label: "1. Staging" });
  assert.equal((await settled(made)).status, "answered");
});

test("the page speaks the browser's language", async () => {
  await ask(deploy);
  const page = await signIn(ANA_TOKEN, { locale: "de-AT" });
  assert.equal(await page.locator("html").getAttribute("lang"), "de");
  await button(page, "Abmelden").waitFor();
});

for (const width of [390, 1280]) {
  for (const colorScheme of ["light", "dark"]) {
    test(`every view is accessible and fits at ${width} pixels, ${colorScheme}`, async () => {
      const done = await ask({ question: "Drop the unused orders_tmp table?", options: ["Drop it", "Keep it"] });
      await ask(deploy);
      await ask(plan, OTHER_AGENT_TOKEN);
      const voted = await ask(release);
      await call(ANA_TOKEN, `/v1/asks/${voted.id}/answer`, { answers: [{ selected: ["Ship it"] }] });
      const page = await signIn(ANA_TOKEN, { viewport: { width, height: 800 }, colorScheme });
      await stage("press", { ask: done, label: "2. Keep it" });
      for (const [view, sign] of [["waiting", ".settled"], ["history", ".settled"], ["admin", ".plot"]]) {
        await page.locator(`nav a[href="#${view}"]`).click();
        await page.locator(`${sign}:visible`).first().waitFor();
        if (view === "waiting") {
          await row(page, voted).scrollIntoViewIfNeeded();
          await row(page, voted).locator(".view pre").nth(1).waitFor();
        }
        if (view === "history") {
          await row(page, done).locator("summary").click();
          await row(page, done).locator(".timeline").waitFor();
        }
        await page.screenshot({ path: `${SCREENSHOTS}/${view}-${width}-${colorScheme}.png`, fullPage: view !== "history" });
        await assertFitsWidth(page);
        await assertAccessible(page);
      }
    });
  }
}
