// Comments, proposals, typed values, files, undo and hand-over.

import assert from "node:assert/strict";
import { it } from "node:test";
import { BO, Bridge, DEPLOYER, eventually, team } from "./bridge.js";
import { button, given, open, row, says, signIn, tap, watchSends } from "./browser.js";
import { migration, notes, replicas, simple } from "./samples.js";

export default function conversation() {
  it("a person asks back, reads the agent's reply, and answers with a file", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(migration);
    const page = await signIn(test, bridge);
    const attach = (part, name, content) => page.locator(`${part} input[type=file]`).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
    await page.getByLabel("Ask back").fill("Is there a backup?");
    await attach(".conversation", "plan.txt", "my plan");
    await button(page, "Remove: plan.txt").waitFor();
    await tap(button(page, "Send comment"));
    await page.locator(".comment").getByText("my plan").waitFor();
    const { status, comments } = await bridge.read(made);
    assert.deepEqual([status, comments[0].text, comments[0].attachments[0].name], ["pending", "Is there a backup?", "plan.txt"]);
    await bridge.act(DEPLOYER, made, "comments", { text: "Yes, from **01:00**." });
    await page.locator(".comment strong", { hasText: "01:00" }).waitFor();

    await attach(".form", "huge.txt", "x".repeat(9 << 20));
    await says(page, "huge.txt was not attached.");
    await attach(".form", "window.txt", "02:00 to 03:00");
    await button(page, "Remove: window.txt").waitFor();
    await tap(button(page, "Run it at 02:00"));
    const [file] = (await bridge.settled(made)).answers[0].attachments;
    assert.equal(await (await bridge.request(DEPLOYER, file.url)).text(), "02:00 to 03:00");
  });

  it("a proposal is accepted or corrected, and numbers and dates are checked", async (test) => {
    const bridge = await Bridge.start(test);
    const requests = [notes, notes, replicas, { question: "What share?", type: "number" }, { question: "Which day?", type: "date", min: "2030-01-01" }];
    const [accepted, corrected, count, share, day] = await bridge.askMany(5, (at) => requests[at]);
    const page = await signIn(test, bridge);
    const answer = async (made) => (await bridge.settled(made)).answers[0];
    const enter = async (text) => {
      await page.locator("[data-answer]").fill(text);
      await page.keyboard.press("Enter");
    };
    await tap(button(await open(page, accepted), "Accept"));
    assert.deepEqual([(await answer(accepted)).text, (await answer(accepted)).edited], [notes.proposal, false]);
    await (await open(page, corrected)).getByLabel("Proposed text").fill("Retried twice.");
    await tap(button(page, "Send my version"));
    assert.deepEqual([(await answer(corrected)).text, (await answer(corrected)).edited], ["Retried twice.", true]);

    const sent = watchSends(page);
    await open(page, count);
    await enter("2001");
    await says(page, "Give a value from 1 to 2000.");
    await enter("1,500");
    await says(page, "Give a whole number");
    await open(page, share);
    await enter("1,500");
    await says(page, "no mark between the thousands");
    await open(page, day);
    await enter("2029-12-31");
    await says(page, "Give a value from 2030-01-01 on.");
    // The browser can report the correction's request after the bridge has settled it.
    assert.deepEqual(sent.filter((path) => !path.includes(corrected.id)), []);
    for (const [made, text, value] of [[count, "1500", 1500], [share, "0,25", 0.25], [day, "2030-03-04", "2030-03-04"]]) {
      await open(page, made);
      await enter(text);
      assert.equal((await answer(made)).value, value);
    }
  });

  it("an option can be chosen in place of a number", async (test) => {
    const bridge = await Bridge.start(test);
    const [chosen, typed] = await bridge.askMany(2, () => ({ ...replicas, options: ["As now"] }));
    const page = await signIn(test, bridge);
    await tap(button(await open(page, chosen), "A As now"));
    assert.deepEqual(given(await bridge.settled(chosen)), [[["As now"], null, null]]);
    await (await open(page, typed)).getByLabel("A whole number").fill("1");
    await page.keyboard.press("Enter");
    assert.equal((await bridge.settled(typed)).answers[0].value, 1);
  });

  it("an upload goes on while the person is at another ask, and its failure follows them", async (test) => {
    const bridge = await Bridge.start(test);
    const [made, other] = [await bridge.ask(migration), await bridge.ask(simple("Other?"))];
    const page = await signIn(test, bridge);
    const uploads = [];
    await page.route("**/v1/attachments?*", (request) => uploads.push(request));
    async function attachAndLeave(name) {
      await (await open(page, made)).locator(".form input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from("text") });
      await open(page, other);
      return eventually("an upload", () => uploads.pop());
    }
    await (await attachAndLeave("lost.txt")).abort();
    await says(page, `#${made.code} lost.txt was not attached.`);
    const slow = await attachAndLeave("slow.txt");
    await tap(button(await open(page, made), "Run it at 02:00"));
    await says(page, "Not sent. A file is still on its way.");
    await page.getByLabel("Other").fill("typed meanwhile");
    await slow.continue();
    await button(page, "Remove: slow.txt").waitFor();
    await tap(button(page, /^Send$/));
    const [{ text, attachments }] = (await bridge.settled(made)).answers;
    assert.deepEqual([text, attachments[0].name], ["typed meanwhile", "slow.txt"]);
  });

  it("a held answer is shown to others, and its writer undoes it and gets the form back", async (test) => {
    const bridge = await Bridge.start(test, team({ ops: `undo = "2m"` }));
    const made = await bridge.ask(simple("Drop it?"));
    const [page, bo] = [await signIn(test, bridge), await signIn(test, bridge, { token: BO })];
    await button(page, "Add a note").click();
    await page.keyboard.type("after the backup");
    await tap(button(page, "1 Yes"));
    await says(bo, "Ana’s answer can still be undone.");
    await bo.getByText("Note: after the backup").waitFor();
    assert.deepEqual([await button(bo, "Undo").count(), await button(bo, "2 No").isDisabled()], [0, true]);
    await tap(button(page, "Undo"));
    await says(page, "Undone. The agent got nothing.");
    assert.equal(await page.getByRole("textbox", { name: "Note" }).inputValue(), "after the backup");
    await tap(button(page, "2 No"));
    await button(page, "Undo").waitFor();
    await bridge.cancel(made);
    await says(page, "Your answer never reached the agent.");
  });

  it("an ask is handed over, and its new responder can answer at once", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(simple("Merge it?", { to: ["ana"] }));
    const [page, bo] = [await signIn(test, bridge), await signIn(test, bridge, { token: BO })];
    await row(bo, made).click();
    await says(bo, "You can read this ask, but not answer it here.");
    await button(page, "Hand over").click();
    await tap(button(page, /^Bo$/));
    await bo.locator(".timeline").getByText("Handed over Ana → Bo").waitFor();
    await tap(button(bo, "2 No"));
    assert.deepEqual(given(await bridge.settled(made)), [[["No"], null, null]]);
  });
}
