// The inbox's tests. Each has a bridge and a browser profile of its own, so several run at once.

import { after, describe } from "node:test";
import { browser } from "./browser.js";
import aiming from "./inbox-aiming.js";
import answering from "./inbox-answering.js";
import conversation from "./inbox-conversation.js";
import live from "./inbox-live.js";
import looks from "./inbox-looks.js";
import storm from "./inbox-storm.js";

after(async () => (await browser()).close());

describe("the inbox", { concurrency: 6 }, () => {
  for (const define of [storm, live, looks, answering, aiming, conversation]) define();
});
