// The list, the form, and that what is sent is what the page shows.

import assert from "node:assert/strict";
import { it } from "node:test";
import { BO, Bridge, REVIEWER, eventually } from "./bridge.js";
import { PHONE, assertFitsWidth, button, given, look, newTab, open, pane, row, says, signIn, tap, watchSends } from "./browser.js";
import { deploy, permission, plan, release, simple } from "./samples.js";

const note = (page) => page.getByRole("textbox", { name: "Note" });

export default function answering() {
  it("the only ask is open on arrival, and one click answers it", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(deploy);
    const page = await signIn(test, bridge, PHONE);
    await tap(button(page, "2 Production"));
    const outcome = await bridge.settled(made);
    assert.deepEqual([given(outcome), outcome.answered_by[0].via], [[[["Production"], null, null]], "inbox"]);
    await says(page, "Sent");
    await button(page, "To the list").click();
    await row(page, made).getByText("Answered by Ana").waitFor();
  });

  it("the list is live, nearest deadline first, and each ask has an address", async (test) => {
    const bridge = await Bridge.start(test);
    const late = await bridge.ask(simple("Late?", { timeout_seconds: 9000, context: "b", details: "about the Straße" }));
    const page = await signIn(test, bridge);
    await pane(page, late).waitFor();
    const middle = await bridge.ask(simple("Middle?", { timeout_seconds: 6000, context: "a" }), REVIEWER);
    const soon = await bridge.ask(simple("Soon?", { timeout_seconds: 600, context: "b" }));
    await row(page, await bridge.ask({ kind: "follow_up", question: "Done.", timeout_seconds: 300 })).waitFor();
    const listed = () => page.locator(".list :is(.group bdi, .title)").allInnerTexts();
    assert.deepEqual(await listed(), ["Soon?", "Middle?", "Late?", "Finished work", "Done."]);
    assert.equal(await page.title(), "(3) askbridge");
    assert.equal(await page.locator(".pane").getAttribute("data-ask"), late.id);
    await page.getByLabel("Order").selectOption("agent");
    assert.deepEqual(await listed(), ["deployer", "Soon?", "Late?", "reviewer", "Middle?", "Finished work", "Done."]);
    await page.getByLabel("Order").selectOption("context");
    assert.deepEqual((await listed()).slice(0, 5), ["b", "Soon?", "Late?", "a", "Middle?"]);

    await row(page, soon).click();
    await pane(page, soon).waitFor();
    await page.goBack();
    await pane(page, late).waitFor();
    await page.goto(`/#/asks/${middle.code}`);
    await page.reload();
    await pane(page, middle).waitFor();
    await page.getByRole("searchbox").fill("STRASSE");
    await row(page, late).waitFor();
    assert.deepEqual(await listed(), ["b", "Late?"]);
  });

  it("words in Other, a long paste and a refused note are never dropped or cut", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask({ question: "Run it?", options: [{ label: "Allow", allow_note: false }, "Deny"] });
    const page = await signIn(test, bridge);
    const sent = watchSends(page);
    const other = page.getByLabel("Other");
    await other.click();
    await page.keyboard.insertText("x".repeat(3600));
    await tap(button(page, /^Send$/));
    await says(page, "Not sent. This has 3,600 characters, and at most 3,000 fit.");
    assert.equal((await other.inputValue()).length, 3600);
    await other.fill("add a test too");
    await tap(button(page, "1 Allow"));
    await says(page, "You have chosen an option and also written an answer.");
    await button(page, "Make my words the note").click();
    await tap(button(page, "1 Allow"));
    await says(page, "“Allow” takes no note");
    assert.deepEqual(sent, []);
    await tap(button(page, "2 Deny"));
    assert.deepEqual(given(await bridge.settled(made)), [[["Deny"], null, "add a test too"]]);
  });

  it("a form survives a reload, and two tabs show and send the same", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(plan);
    const page = await signIn(test, bridge);
    const second = await newTab(page);
    await pane(second, made).waitFor();
    await tap(button(page, "Fixed"));
    await button(page, "Add a note").click();
    await page.keyboard.type("until March");
    await page.keyboard.press("Control+Enter");
    await second.getByText("Who hears of a final failure?").waitFor();
    await look(second);
    await second.keyboard.type("31");
    await second.getByLabel("Other").pressSequentially("Leg");
    await row(second, await bridge.ask(deploy)).waitFor();
    await second.keyboard.type("al");
    await eventually("the first tab follows", async () => (await page.getByLabel("Other").inputValue()) === "Legal");
    await page.reload();
    await button(page, "Review").click();
    await tap(button(page, /^Send$/));
    await says(page, "Not sent. Question 3: Not answered yet");
    await button(page, "Rollout").click();
    await tap(button(page, "Today"));
    await page.getByLabel("Other").fill("After the freeze");
    await button(page, "Flag").click();
    await page.getByLabel("Your answer").fill("retry_v2");
    await page.keyboard.press("Control+Enter");
    await second.getByText("Customer, Finance, Legal").waitFor();
    await tap(button(second, /^Send$/));
    assert.deepEqual(given(await bridge.settled(made)), [
      [["Fixed"], null, "until March"],
      [["Customer", "Finance"], "Legal", null],
      [[], "After the freeze", null],
      [[], "retry_v2", null],
    ]);
  });

  it("a note that is typed after voting, or deleted, is shown as unsent and then sent as shown", async (test) => {
    const bridge = await Bridge.start(test);
    const made = await bridge.ask(release);
    const page = await signIn(test, bridge);
    const myNote = async () => (await bridge.call(BO, `/v1/asks/${made.id}/history`)).entries.at(-1).notes;
    await tap(button(page, "Ship it"));
    await says(page, "Your vote is in.");
    await button(page, "Add a note").click();
    await page.keyboard.type("if Bo agrees");
    await says(page, "This change to your vote has not been sent.");
    await tap(button(page, /^Send$/));
    await says(page, "Your vote is in.");
    assert.equal(await myNote(), "if Bo agrees");
    await page.reload();
    assert.equal(await note(page).inputValue(), "if Bo agrees");
    await note(page).fill("");
    await page.keyboard.type("x");
    assert.equal(await note(page).inputValue(), "x");
    await page.keyboard.press("Backspace");
    await tap(button(page, /^Send$/));
    await says(page, "Your vote is in.");
    await bridge.act(BO, made, "answer", { answers: [{ selected: ["Ship it"] }] });
    assert.deepEqual(given(await bridge.settled(made)), [[["Ship it"], null, null]]);
  });

  it("sending is shown, and so is a refusal after going on to the next ask", async (test) => {
    const bridge = await Bridge.start(test);
    const [first, second] = [await bridge.ask(simple("First?")), await bridge.ask(simple("Second?"))];
    const page = await signIn(test, bridge);
    const { promise: overtaken, resolve } = Promise.withResolvers();
    await page.route("**/answer", (request) => overtaken.then(() => request.continue()));
    await open(page, first);
    await tap(button(page, "1 Yes"));
    await says(page, "Sending…");
    await button(page, "Next ask").click();
    await pane(page, second).waitFor();
    await bridge.cancel(first);
    resolve();
    await says(page, `#${first.code} Not sent. The ask had already ended.`);

    await button(page, "Dismiss").click();
    await page.getByLabel("Reason").fill("Not my call");
    await tap(button(page, "Dismiss this ask"));
    const { status, reason } = await bridge.settled(second);
    assert.deepEqual([status, reason], ["dismissed", "Not my call"]);
  });

  it("many asks are reviewed by name and answered together, but never a permission", async (test) => {
    const bridge = await Bridge.start(test);
    const alike = await bridge.askMany(4, (number) => ({ question: `Update package ${number}?`, options: [`Skip ${number}`, "Allow"], timeout_seconds: 600 }));
    const [guarded, unlike] = [await bridge.ask(permission), await bridge.ask(deploy)];
    const page = await signIn(test, bridge, PHONE);
    const voted = await bridge.ask(release);
    await row(page, voted).waitFor();
    await button(page, /^Select$/).click();
    for (const made of [guarded, voted]) assert.ok(await row(page, made).getByRole("checkbox").isDisabled());
    await button(page, "Select all alike").click();
    await button(page, "Review 4").click();
    assert.deepEqual((await page.locator(".reviewed .title").allInnerTexts()).sort(), alike.map(({ questions }) => questions[0].question));
    assert.deepEqual(await page.locator(".pane .option").allInnerTexts(), ["Allow"]);
    const newcomer = await bridge.ask({ question: "One more?", options: ["Allow", "Deny"] });
    await bridge.cancel(alike[0]);
    await page.locator(".reviewed").getByText("Cancelled").waitFor();
    await tap(button(page, "Allow"));
    await says(page, "Sent 3 of 4.");
    await says(page, `#${alike[0].code} Not sent.`);
    const outcomes = await Promise.all(alike.slice(1).map(bridge.settled));
    assert.deepEqual(outcomes.flatMap(given), Array(3).fill([["Allow"], null, null]));
    assert.equal(new Set(outcomes.map(({ receipt }) => receipt).filter(Boolean)).size, 3);

    await button(page, "To the list").click();
    await button(page, /^Select$/).click();
    for (const made of [newcomer, unlike]) await row(page, made).getByRole("checkbox").check();
    await button(page, "Review 2").click();
    await button(page, /^Dismiss$/).click();
    await tap(button(page, "Dismiss all of these"));
    await says(page, "Sent 2 of 2.");
    assert.deepEqual((await Promise.all([newcomer, unlike, guarded].map((made) => bridge.read(made)))).map(({ status }) => status), ["dismissed", "dismissed", "pending"]);
  });

  it("hostile text stays text in every field", async (test) => {
    const hostile = (field) => `<img src=x onerror=alert(1)>"'></textarea><script>alert(2)</script>{$name}$&${field}`;
    const markdown = (field) => `${hostile(field)}\n\n[bank.example](javascript:alert(3)) ![pixel](https://tracker.example/p.png)\n\n| a |\n|---|\n| <iframe src=/></iframe> |`;
    const option = { label: hostile("label"), description: hostile("description"), preview: markdown("preview") };
    const bridge = await Bridge.start(test);
    const made = await bridge.ask({
      source: hostile("source"), context: hostile("context"), details: markdown("details"), on_timeout: "recommended",
      questions: [
        { id: hostile("id"), header: hostile("header"), question: hostile("question"), options: [option, "evil\u202etxt.exe", "W".repeat(200)] },
        { question: "界".repeat(2000), options: ["__proto__", "constructor"] },
      ],
    });
    await bridge.act(BO, made, "comments", { text: hostile("comment") });
    const page = await signIn(test, bridge, PHONE);
    const assertShows = async (...fields) => {
      const text = await pane(page, made).textContent();
      assert.deepEqual(fields.filter((field) => !text.includes(hostile(field))), []);
      assert.equal(await page.locator("main").locator("img, script, iframe, [onerror], a:not([href^='https://'], [href^='#/'])").count(), 0);
      await assertFitsWidth(page);
    };
    await assertShows("source", "context", "details", "header", "question", "label", "description", "preview", "comment");
    await button(page, "evil⟨U+202E⟩txt.exe").waitFor();
    await tap(page.locator(".option").first());
    await button(page, "Add a note").click();
    await note(page).fill(hostile("note"));
    await page.keyboard.press("Control+Enter");
    await page.getByLabel("Other").fill(hostile("text"));
    await page.keyboard.press("Control+Enter");
    await assertShows("label", "note", "text");
    await tap(button(page, /^Send$/));
    assert.deepEqual(given(await bridge.settled(made)), [[[option.label], null, hostile("note")], [[], hostile("text"), null]]);
    await page.reload();
    await assertShows("details", "question", "label", "note", "text");
  });
}
