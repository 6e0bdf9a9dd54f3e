// No tap or key lands on an ask, or an option, that it was not meant for.

import assert from "node:assert/strict";
import { it } from "node:test";
import { BO, Bridge, DEPLOYER, team } from "./bridge.js";
import { PHONE, button, centre, given, look, open, pane, row, says, signIn, tap, watchSends } from "./browser.js";
import { simple } from "./samples.js";

export default function aiming() {
  it("words that are being typed when their ask settles answer nothing, and are kept", async (test) => {
    const bridge = await Bridge.start(test);
    const [first, second] = [await bridge.ask(simple("When?")), await bridge.ask({ question: "Drop the table?", options: ["Keep it", "Drop it"] })];
    const page = await signIn(test, bridge);
    const sent = watchSends(page);
    await (await open(page, first)).getByLabel("Other").click();
    await page.keyboard.type("only after ");
    await bridge.act(BO, first, "answer", { answers: [{ selected: ["No"] }] });
    await says(page, "Answered by Bo");
    await look(page);
    await page.keyboard.type("2 pm today\n");
    await page.keyboard.press("Control+Enter");
    await says(page, "What you typed has not been sent.");
    assert.equal(await page.getByLabel("Other").inputValue(), "only after 2 pm today\n");
    await button(page, "Make it a comment").click();
    await tap(button(page, "Send comment"));
    await says(page, "Comment sent");
    assert.equal((await bridge.read(first)).comments[0].text.trim(), "only after 2 pm today");

    // The same words, typed where there is no box.
    await open(page, second);
    await look(page);
    await page.keyboard.type("after 2 pm today, or at 2\n");
    await says(page, "No option has the key");
    assert.deepEqual(sent, []);
  });

  it("nothing moves when a shorter preview is shown, a comment comes or the ask settles", async (test) => {
    const bridge = await Bridge.start(test);
    const options = [{ label: "Long", preview: "line\n\n".repeat(6) }, { label: "Short", preview: "one" }, { label: "None" }];
    const made = await bridge.ask({ question: "Which?", options, attachments: [{ name: "a.log", text: "late\n" }] });
    const page = await signIn(test, bridge, { ...PHONE, viewport: { width: 390, height: 1200 } });
    await pane(page, made).waitFor();
    const places = () => page.locator(".form button, .toggles button, .next").evaluateAll((all) => all.map((one) => JSON.stringify(one.getBoundingClientRect())));
    const before = await places();
    await page.getByText("late", { exact: true }).waitFor();
    await tap(button(page, "Short"));
    await page.getByText("Preview: Short").waitFor();
    await bridge.act(DEPLOYER, made, "comments", { text: "By the way…" });
    await page.locator(".timeline").getByText("Commented").waitFor();
    await tap(button(page, /^Send$/));
    await says(page, "Answered by Ana in the inbox");
    assert.deepEqual(await places(), before);
    assert.deepEqual(given(await bridge.settled(made)), [[["Short"], null, null]]);
  });

  it("a repeated tap or key goes on, and never answers what it uncovers", async (test) => {
    const bridge = await Bridge.start(test);
    const made = [];
    for (const number of [1, 2, 3, 4, 5]) made.push(await bridge.ask({ question: `Ask ${number}?`, options: ["One", "Two", "Three", "Four", "Five"] }));
    const page = await signIn(test, bridge, PHONE);
    const sent = watchSends(page);
    const [x, y] = await centre(row(page, made[2]));
    // The timestamps make these one run of slow taps, however busy the machine is.
    const input = await page.context().newCDPSession(page);
    const click = async (timestamp) => {
      for (const type of ["mousePressed", "mouseReleased"]) await input.send("Input.dispatchMouseEvent", { type, x, y, button: "left", clickCount: 1, timestamp });
    };
    const began = Date.now() / 1000;
    await click(began);
    await pane(page, made[2]).waitFor();
    assert.ok(await page.evaluate((point) => document.elementFromPoint(...point).closest(".option") !== null, [x, y]));
    await look(page, 1200);
    await click(began + 0.6);
    await click(began + 1.2);
    await says(page, "Not taken");
    await page.keyboard.press("Enter");

    await page.mouse.dblclick(...(await centre(button(page, "Next ask"))));
    await pane(page, made[4]).waitFor();
    for (const key of ["Enter", "Enter", "ArrowRight", "Enter", " "]) {
      await page.keyboard.press(key);
      await look(page);
    }
    assert.deepEqual(sent, []);
  });

  it("a double tap on the last ask, on Continue or on an enlarged picture chooses nothing more", async (test) => {
    const bridge = await Bridge.start(test);
    const last = await bridge.ask(simple("Last?"));
    const page = await signIn(test, bridge, PHONE);
    const sent = watchSends(page);
    await pane(page, last).waitFor();
    await look(page);
    await page.mouse.dblclick(...(await centre(button(page, "1 Yes"))));
    await says(page, "Answered by Ana");

    const picture = await bridge.upload("shot.png", await page.screenshot());
    const made = await bridge.ask({ attachments: [picture], questions: [simple("First?"), { question: "Second?", options: ["A", "B", "C", "D", "E", "F"] }] });
    await open(page, made);
    const under = await centre(button(page, "2 No"));
    await page.getByAltText("shot.png").click();
    await look(page, 750);
    await page.mouse.dblclick(...under);
    await page.locator("dialog").waitFor({ state: "detached" });
    assert.equal(await page.locator("[data-chosen]").count(), 0);

    await tap(button(page, "1 Yes"));
    await button(page, "Continue").scrollIntoViewIfNeeded();
    await look(page, 750);
    await page.mouse.dblclick(...(await centre(button(page, "Continue"))));
    await page.getByText("Second?").waitFor();
    assert.equal(await page.locator("[data-chosen]").count(), 0);
    assert.deepEqual(sent, [`/v1/asks/${last.id}/answer`]);
  });

  it("12 and Enter send option 12, and 15 is no option", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask({ question: "Which region?", options: [..."abcdefghijklmn"].map((letter) => `Region ${letter}`) });
    const page = await signIn(test, bridge, { viewport: { width: 1280, height: 1100 } });
    const sent = watchSends(page);
    await page.addInitScript(() => addEventListener("drawn", () => (globalThis.appeared ||= document.querySelector(".option") && Date.now())));
    await page.reload();
    await pane(page, made).waitFor();
    // The keys are stamped so that the 1 comes just as the options appear, and the 2 once they have been seen.
    const appeared = (await page.evaluate(() => globalThis.appeared)) / 1000;
    await look(page, 1000);
    const input = await page.context().newCDPSession(page);
    for (const [key, after] of [["1", 0], ["2", 1]]) await input.send("Input.dispatchKeyEvent", { type: "keyDown", key, timestamp: appeared + after });
    await says(page, "Not taken");
    assert.equal(await page.locator("[data-chosen]").count(), 0);
    await page.keyboard.press("Enter");
    await page.keyboard.type("15\n");
    await says(page, "No option has the key “15”.");
    assert.deepEqual(sent, []);
    await page.keyboard.type("12\n");
    assert.deepEqual(given(await bridge.settled(made)), [[["Region l"], null, null]]);
  });

  it("thirty simple asks are cleared with three keys each", async (test) => {
    const bridge = await Bridge.start(test, team());
    const made = await bridge.askMany(30, (number) => simple(`Ask ${number}?`, { timeout_seconds: 3600 + 600 * number }));
    const page = await signIn(test, bridge);
    await row(page, made[29]).waitFor();
    for (const [number, one] of made.entries()) {
      await page.keyboard.press("ArrowRight");
      await pane(page, one).waitFor();
      await look(page);
      await page.keyboard.type(`${1 + (number % 2)}\n`);
    }
    const answers = await Promise.all(made.map(async (one) => (await bridge.settled(one)).answers[0].selected[0]));
    assert.deepEqual(answers, made.map((_, number) => ["Yes", "No"][number % 2]));
  });
}
