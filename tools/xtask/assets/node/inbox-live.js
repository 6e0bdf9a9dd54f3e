// Signing in, staying up to date, and the admin's view.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { it } from "node:test";
import { ANA, BO, Bridge, CY, eventually, postsTo, stage, team } from "./bridge.js";
import { assertAccessible, button, centre, follow, newPage, newTab, open, pane, row, says, signIn, tap } from "./browser.js";
import { deploy, release, simple } from "./samples.js";

const signedOut = (page) => page.getByText("askbridge login").waitFor();
const entry = (page, group, text) => page.locator(`[data-group=${group}] li`, { hasText: text });

export default function live() {
  signingIn();
  keepingUp();
  administering();
}

function signingIn() {
  it("a link signs in once, even on a double click over a slow network", async (test) => {
    const bridge = await Bridge.start(test);
    const line = await bridge.wire(test);
    const [page, link] = [await newPage(test, line.url), await bridge.link(BO)];
    await page.goto("/");
    await signedOut(page);
    await assertAccessible(page);
    await page.goto(link);
    await assertAccessible(page);
    const place = await centre(button(page, "Sign in"));
    line.delay = 1500;
    await page.mouse.click(...place);
    await new Promise((done) => setTimeout(done, 300));
    await page.mouse.click(...place);
    line.delay = 0;
    await page.getByText("Nothing is waiting on you.").waitFor();
    assert.deepEqual([page.url(), await page.evaluate("document.cookie")], [`${line.url}/`, ""]);
    assert.equal(await page.getByRole("link", { name: "Admin" }).count(), 0);
    await page.goto(link);
    await button(page, "Sign in").click();
    await page.getByText("has been used or has expired").waitFor();
  });

  it("a tab acts as the name that it shows", async (test) => {
    const bridge = await Bridge.start(test);
    const [first, second] = [await bridge.ask(simple("First?")), await bridge.ask(simple("Second?"))];
    const page = await signIn(test, bridge, { token: BO });
    await open(page, first);
    await follow(await newTab(page), await bridge.link(BO));
    await tap(button(page, "1 Yes"));
    assert.equal((await bridge.settled(first)).answered_by[0].person, "bo");
    await open(page, second);
    await follow(await newTab(page), await bridge.link(ANA));
    await page.getByText("This browser is now signed in as Ana").waitFor();
    assert.equal(await page.locator(".option").count(), 0);
    await button(page, "Continue as Ana").click();
    await page.locator(".top").getByText("Ana").waitFor();
  });

  it("a sign-in stays ended when its account is put back", async (test) => {
    const slack = await stage("start");
    const config = team({ slack });
    const bridge = await Bridge.start(test, config);
    const page = await follow(await newPage(test, bridge.url), await stage("link", slack));
    await bridge.reconfigure(config.replace(`"work:${slack.users.ana}"`, ""));
    await signedOut(page);
    await bridge.reconfigure(config);
    await page.reload();
    await signedOut(page);
    await follow(page, await stage("link", slack));
  });

  it("asks leave the page at once when the right to read them does", async (test) => {
    const bridge = await Bridge.start(test);
    const [own, others] = [await bridge.ask(simple("Own?")), await bridge.ask(simple("Bo's?", { binding: "desk" }))];
    const page = await signIn(test, bridge);
    await row(page, others).waitFor();
    await (await open(page, own)).getByLabel("Other").fill("half a thought");
    const plain = team().replace("admin = true", "");
    await bridge.reconfigure(plain);
    await row(page, others).waitFor({ state: "detached", timeout: 20_000 });
    assert.equal(await page.getByRole("link", { name: "Admin" }).count(), 0);
    await bridge.reconfigure(plain.replace(`["ana", "bo"]`, `["bo"]`));
    await page.getByText("you may no longer read it").waitFor({ timeout: 20_000 });
    await page.getByText("half a thought").waitFor();
    assert.doesNotMatch(await page.locator("main").innerText(), /Own\?/);
  });
}

function keepingUp() {
  it("twenty tabs share one stream, and any of them answers and signs out", async (test) => {
    const bridge = await Bridge.start(test);
    const tabs = [await signIn(test, bridge)];
    while (tabs.length < 20) tabs.push(await newTab(tabs[0]));
    await tabs[19].getByText("Nothing is waiting on you.").waitFor();
    const streams = async () => /askbridge_streams (\d+)/.exec(await (await bridge.request(ANA, "/metrics")).text())[1];
    await eventually("one stream", async () => (await streams()) === "1");
    await tabs.pop().close();
    const made = await bridge.ask(deploy);
    for (const tab of tabs) await pane(tab, made).waitFor();
    await tap(button(tabs[7], "1 Staging"));
    for (const tab of tabs) await says(tab, "Answered by Ana");
    await button(tabs[3], "Sign out").click();
    for (const tab of tabs) await signedOut(tab);
  });

  it("what ended during a lost connection shows its true outcome", async (test) => {
    const bridge = await Bridge.start(test);
    const line = await bridge.wire(test);
    const made = await bridge.ask(deploy);
    const page = await signIn(test, bridge, { base: line.url });
    await pane(page, made).waitFor();
    line.cut();
    await page.getByText("No connection to the bridge").waitFor();
    await tap(button(page, "Staging"));
    await says(page, "may not have been recorded");
    await bridge.act(BO, made, "answer", { answers: [{ selected: ["Production"] }] });
    const missed = await bridge.ask(deploy);
    line.isCut = false;
    await says(page, "Answered by Bo from a terminal or a program");
    assert.match(await page.locator("[data-chosen]").innerText(), /Production/);
    await row(page, missed).waitFor();
    await page.getByText("No connection to the bridge").waitFor({ state: "hidden" });
  });

  it("with no configuration, the page tells the truth and finds the bridge again on its fallback port", async (test) => {
    const squatter = createServer();
    await once(squatter.listen(0, "127.0.0.1"), "listening");
    test.after(() => squatter.close());
    const bridge = await Bridge.start(test, null, { ASKBRIDGE_LISTEN: `127.0.0.1:${squatter.address().port}`, USER: "dana" });
    const [admin, agent] = [bridge.dataFile("admin.token"), bridge.dataFile("agent.token")];
    const first = await bridge.ask(simple("First?"), agent);
    const page = await signIn(test, bridge, { token: admin });
    await pane(page, first).waitFor();
    await bridge.act(admin, first, "answer", { answers: [{ selected: ["No"] }] });
    await says(page, "Answered by dana on the bridge’s machine");
    assert.doesNotMatch(await page.locator(".pane > footer").innerText(), /Sent/);
    await bridge.stop();
    await bridge.spawn();
    await row(page, await bridge.ask(simple("Second?"), agent)).waitFor();
  });

  it("a vote's note, an escalation, a refused veto and a failed delivery each show, with who and why", async (test) => {
    const slack = await stage("start");
    const ops = `${postsTo(...slack.chats.slice(0, 2))}escalate = [{ after = "4s", responders = ["cy"] }]`;
    const bridge = await Bridge.start(test, team({ slack, ops }));
    const [page, cy] = [await signIn(test, bridge), await signIn(test, bridge, { token: CY })];
    await stage("block", { ...slack, chat: slack.chats[1] });
    const made = await bridge.ask(release);
    const step = (on, text) => on.locator(".timeline li", { hasText: text }).waitFor({ timeout: 25_000 });
    await step(page, /Delivery failed work\s+\S.{10}/);
    await bridge.act(BO, made, "answer", { answers: [{ selected: ["Wait for Monday"], notes: "this drops the orders table" }] });
    await page.getByText("Bo, for Wait for Monday: this drops the orders table").waitFor();
    await step(cy, /Escalated\s+→ Cy\s*It was still open after/);

    const { promise: overtaken, resolve } = Promise.withResolvers();
    await cy.route("**/dismiss", (request) => overtaken.then(() => request.continue()));
    await button(cy, /^Dismiss$/).click();
    await tap(button(cy, "Veto this ask"));
    await stage("press", { ...slack, ask: made, label: "2. Wait for Monday" });
    await says(page, "Answered by Bo, Ana");
    resolve();
    await says(cy, "Not sent. The ask had already ended.");
    await step(cy, /Attempt refused Cy\s*The ask had already ended/);
  });
}

function administering() {
  it("figures and searches cover more than 2,000 asks, in a week when the clocks change", async (test) => {
    const bridge = await Bridge.start(test);
    await bridge.cancel(await bridge.ask(simple("The needle?")));
    await bridge.askMany(2050, (number) => simple(`Straw ${number}?`));
    const page = await signIn(test, bridge, { timezoneId: "Europe/Berlin" });
    await eventually("the count", async () => (await page.title()) === "(2050) askbridge");
    await page.getByRole("link", { name: "History" }).click();
    await page.getByRole("searchbox").fill("needle");
    await page.locator("[aria-busy=false]").getByText("The needle?").waitFor();
    await page.getByRole("link", { name: "Admin" }).click();
    const mostOpen = () => page.getByRole("img", { name: "Most asks open" }).getAttribute("aria-label");
    assert.match(await mostOpen(), /: 2050/);

    await page.clock.setFixedTime("2027-03-31T10:00:00Z");
    await page.reload();
    assert.deepEqual((await mostOpen()).match(/Mar \d+/g), [25, 26, 27, 28, 29, 30, 31].map((day) => `Mar ${day}`));
  });

  it("an open failure is never hidden by closed ones, and correcting its chat mends it", async (test) => {
    const slack = await stage("start");
    const [good, wrong, corrected] = slack.chats;
    const config = (chat) => team({ slack, ops: postsTo(good, chat) }).replace("[bindings.desk]\n", `[bindings.desk]\n${postsTo(wrong)}`);
    const bridge = await Bridge.start(test, config(wrong));
    await stage("block", { ...slack, chat: wrong });
    const made = await bridge.ask(deploy);
    await Promise.all((await bridge.askMany(50, () => simple("Lost?", { binding: "desk" }))).map(bridge.settled));
    const page = await signIn(test, bridge);
    await page.getByRole("link", { name: "Admin" }).click();
    await entry(page, "failures", made.code).getByRole("button").waitFor();
    await bridge.reconfigure(config(corrected));
    await eventually("a card in the corrected chat", async () => (await bridge.read(made)).deliveries.some(({ chat, state }) => chat === corrected && state === "sent"));
    await button(page, "Retry").waitFor({ state: "detached" });
  });

  it("a dead relay and a wrong bot token are shown as unable to send", async (test) => {
    const [slack, gateway] = [await stage("start"), createServer((socket) => socket.destroy())];
    await once(gateway.listen(0, "127.0.0.1"), "listening");
    test.after(() => gateway.close());
    const relay = `[connections.sms]\nplatform = "relay"\nurl = "http://127.0.0.1:${gateway.address().port}/"\nsecret = "whsec_${btoa("s".repeat(32))}"\ntoken = "relay-token-5f1c0e7a93bd"`;
    const config = team({ slack, ops: `to = [{ connection = "sms", chat = "+15550100" }]`, more: relay });
    const bridge = await Bridge.start(test, config);
    const page = await signIn(test, bridge);
    await page.getByRole("link", { name: "Admin" }).click();
    await entry(page, "connections", "work").getByText("Can send").waitFor();
    await entry(page, "connections", "sms").getByText("Nothing sent yet").waitFor();
    await bridge.ask(deploy);
    await entry(page, "connections", "sms").getByText("Cannot send").waitFor();
    await bridge.reconfigure(config.replace(/"xoxb-[^"]*"/, `"xoxb-1-mistyped"`));
    await entry(page, "connections", "work").getByText("Cannot send").waitFor();
    assert.match(await entry(page, "connections", "work").innerText(), /token/);
  });
}
