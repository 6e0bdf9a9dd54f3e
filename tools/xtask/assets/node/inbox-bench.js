// How long the inbox takes to be usable with many open asks: see `cargo xtask bench-inbox`.

import { Bridge } from "./bridge.js";
import { browser, newTab, signIn } from "./browser.js";
import { deploy, plan, release } from "./samples.js";

const [ASKS, LOADS] = [1000, 7];
const cleanups = [];
const scope = { after: (cleanup) => cleanups.unshift(cleanup) };

try {
  const bridge = await Bridge.start(scope);
  const first = await signIn(scope, bridge);
  await first.goto("about:blank");
  await bridge.askMany(ASKS, (number) => [deploy, deploy, plan, release][number % 4]);
  const times = [];
  while (times.length < LOADS) {
    // Usable means that the list is whole, and that an ask which is opened from it shows its options.
    const page = await newTab(first);
    await page.waitForFunction((count) => document.title.startsWith(`(${count})`), ASKS);
    await page.keyboard.press("ArrowRight");
    await page.waitForFunction(() => document.querySelector("button.option"));
    times.push(Math.round(await page.evaluate(() => performance.now())));
    await page.close();
  }
  const sorted = times.toSorted((a, b) => a - b);
  console.log(`${ASKS} open asks: usable after a median of ${sorted[LOADS >> 1]} ms, and at worst ${sorted.at(-1)} ms, in ${LOADS} loads`);
} finally {
  for (const cleanup of cleanups) await cleanup();
  await (await browser()).close();
}
