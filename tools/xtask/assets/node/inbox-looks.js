// That every view can be read: its files, its languages, its widths and its colours. The screenshots are for people.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { it } from "node:test";
import { BO, Bridge, DEPLOYER, REVIEWER, postsTo, stage, team } from "./bridge.js";
import { DESKTOP, PHONE, assertAccessible, assertFitsWidth, button, open, pane, row, says, signIn, tap } from "./browser.js";
import { deploy, migration, notes, permission, plan, release, replicas, simple } from "./samples.js";

const VARIANTS = [[DESKTOP, "light", "en"], [DESKTOP, "dark", "de"], [PHONE, "dark", "en"], [PHONE, "light", "de"]];

/** A picture of black lines on nothing. */
async function drawing(page) {
  const draw = () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 300, height: 90 });
    for (const left of [10, 110, 210]) canvas.getContext("2d").strokeRect(left, 20, 80, 50);
    return canvas.toDataURL().split(",")[1];
  };
  return Buffer.from(await page.evaluate(draw), "base64");
}

export default function looks() {
  it("files are shown readably, and each downloads whole", async (test) => {
    const bridge = await Bridge.start(test);
    const page = await signIn(test, bridge, { ...PHONE, colorScheme: "dark" });
    const files = {
      "sketch.png": await drawing(page),
      "page.html": Buffer.from("<script>alert(1)</script>\r\nevil\u202etxt"),
      "long.log": Buffer.from(`${"a line é\n".repeat(50_000)}the end`),
      "colour.log": Buffer.from("\x1b[1;31mFAILED\x1b[0m\x1b[K one\x1b[2A"),
      "windows.log": Buffer.from("\ufeffGrüße", "utf16le"),
    };
    const attachments = await Promise.all(Object.entries(files).map(([name, body]) => bridge.upload(name, body)));
    await pane(page, await bridge.ask({ ...deploy, attachments })).waitFor();
    const preview = (name) => page.getByRole("group", { name }).textContent();
    assert.equal(await preview("page.html"), "<script>alert(1)</script>\nevil⟨U+202E⟩txt");
    assert.equal(Buffer.byteLength(await preview("long.log")), 64 * 1024);
    assert.equal(await preview("colour.log"), "FAILED one⟨U+001B⟩[2A");
    assert.equal(await page.locator(".view .bad").textContent(), "FAILED");
    assert.equal(await preview("windows.log"), "Grüße");
    await page.getByText("first 65.5 kB of 500 kB").waitFor();
    const brightness = async (png) => {
      const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (byte) => byte.charCodeAt(0))]));
      const canvas = new OffscreenCanvas(1, 1).getContext("2d");
      canvas.drawImage(picture, -5, -5);
      return canvas.getImageData(0, 0, 1, 1).data[1];
    };
    assert.ok((await page.evaluate(brightness, (await page.getByAltText("sketch.png").screenshot()).toString("base64"))) > 180);
    await assertFitsWidth(page);
    for (const [name, body] of Object.entries(files)) {
      const [download] = await Promise.all([page.waitForEvent("download"), button(page, `Download: ${name}`).click()]);
      assert.equal(download.suggestedFilename(), name);
      assert.ok(body.equals(readFileSync(await download.path())), name);
    }
    await open(page, await bridge.ask({ ...deploy, attachments: [{ name: "run.sh", text: "PGPASSWORD=hunter2hunter2 psql\n" }, { name: "fine.txt", text: "fine" }] }));
    assert.deepEqual(await page.locator(".files li", { hasText: "Secrets in this file have been masked." }).locator(".label").allInnerTexts(), ["run.sh"]);
  });

  it("tables have cells, code does not wrap, and five steps can be told apart on a phone", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask({ details: migration.details, questions: [1, 2, 3, 4, 5].map((number) => simple(`Step ${number}?`)) });
    const page = await signIn(test, bridge, PHONE);
    await pane(page, made).waitFor();
    assert.deepEqual(await page.locator("tbody tr:first-child td").allInnerTexts(), ["Copy", "4,210,337", "11 min"]);
    const overflows = (element) => element.scrollWidth > element.clientWidth;
    assert.ok(await page.locator(".prose pre").evaluate(overflows));
    assert.deepEqual(await page.locator(".steps button").allInnerTexts(), ["1", "2", "3", "4", "5", "Review"]);
    await open(page, await bridge.ask({ ...permission, details: migration.details }));
    assert.ok(!(await page.locator(".prose pre").evaluate(overflows)), "nothing that is to be permitted is out of sight");
  });

  it("a German browser gets German notes and errors", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(simple("Weiter?"));
    const page = await signIn(test, bridge, { locale: "de-AT" });
    const overtake = () => bridge.act(BO, made, "answer", { answers: [{ selected: ["No"], notes: "später" }] });
    await page.route("**/answer", (request) => overtake().then(() => request.continue()));
    await tap(button(page, "1 Yes"));
    await says(page, "Nicht gesendet. Die Anfrage war schon beendet.");
    await page.getByText("Notiz: später").waitFor();
    assert.equal(await page.locator("html").getAttribute("lang"), "de");
  });

  for (const [screen, colorScheme, locale] of VARIANTS) {
    const variant = `${screen.viewport.width}-${colorScheme}-${locale}`;
    it(`every view is accessible and fits: ${variant}`, async (test) => {
      const slack = await stage("start");
      const bridge = await Bridge.start(test, team({ slack, ops: postsTo(...slack.chats.slice(0, 2)) }));
      const page = await signIn(test, bridge, { ...screen, colorScheme, locale });
      async function check(view, sign) {
        await page.locator(sign).first().waitFor();
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${view}-${variant}.png` });
        await assertFitsWidth(page);
        await assertAccessible(page);
      }
      const done = await bridge.ask({ question: "Drop the unused orders_tmp table?", options: ["Drop it", "Keep it"] });
      await pane(page, done).waitFor();
      const [talk, form, voted] = [await bridge.ask(migration), await bridge.ask(plan, REVIEWER), await bridge.ask(release)];
      const proposal = await bridge.ask({ ...notes, attachments: [await bridge.upload("sketch.png", await drawing(page))] });
      for (const request of [deploy, permission, replicas]) await bridge.ask(request);
      await bridge.act(BO, voted, "answer", { answers: [{ selected: ["Ship it"], notes: "only if the canary is green" }] });
      await bridge.act(BO, talk, "comments", { text: "Is there a backup?" });
      await bridge.act(DEPLOYER, talk, "comments", { text: "Yes, the snapshot of 01:00." });
      await stage("press", { ...slack, ask: done, label: "2. Keep it" });
      await stage("block", { ...slack, chat: slack.chats[1] });
      await bridge.ask({ ...deploy, source: "shop-web, branch main", questions: [{ ...deploy.questions[0], question: "Where should the new checkout go first?" }] }, REVIEWER);

      for (const [view, made, sign] of [["ask", talk, "table"], ["form", form, ".preview"], ["votes", voted, ".view pre"], ["proposal", proposal, ".view img"]]) {
        await open(page, made);
        await check(view, sign);
      }
      await open(page, talk);
      await page.locator(".pane > header button").click();
      await page.locator(".timeline").scrollIntoViewIfNeeded();
      await check("comments", ".comment");
      await page.goto("/#/");
      await page.locator(".select").click();
      await page.locator("[data-row]", { hasText: "Where should" }).first().getByRole("checkbox").check();
      await page.locator(".list footer .quiet").click();
      await check("list", ".list footer");
      await page.locator(".list footer .primary").click();
      await check("many", ".reviewed");
      await page.goto("/#/history");
      await row(page, done).click();
      await check("history", ".pane[data-status=answered]");
      await page.goto("/#/admin");
      await check("admin", ".plot");
    });
  }
}
