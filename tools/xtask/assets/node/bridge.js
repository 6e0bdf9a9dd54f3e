// A bridge for one test: the real binary, in a scratch home with an empty environment.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { ASKBRIDGE, STAGE } = process.env;
export const PATIENCE_MS = 45_000;
export const [ANA, BO, CY, DEPLOYER, REVIEWER] = ["ana", "bo", "cy", "deployer", "reviewer"].map((name) => `${name}-token-5f1c0e7a93bd`);

/** Ana and Bo are responders, and Ana is an admin. `slack` is a stand-in, and `ops` adds keys to the default binding. */
export function team({ slack, ops = "", more = "" } = {}) {
  const person = (id, name, token) => `[people.${id}]\nname = "${name}"\ntoken = "${token}"\naccounts = [${slack ? `"work:${slack.users[id]}"` : ""}]`;
  const agent = (name, token) => `[agents.${name}]\ntoken = "${token}"\nbindings = ["ops", "desk"]\nmax_open = 5000`;
  return [
    slack && `[connections.work]\npace = false\n${slack.settings}`,
    person("ana", "Ana", ANA), "admin = true", person("bo", "Bo", BO), person("cy", "Cy", CY),
    `[bindings.ops]\nresponders = ["ana", "bo"]\n${ops}`,
    `[bindings.desk]\nresponders = ["bo"]`,
    agent("deployer", DEPLOYER), agent("reviewer", REVIEWER), more,
  ].filter(Boolean).join("\n");
}

/** The binding's `to`, for these chats on Slack. */
export const postsTo = (...chats) => `to = [${chats.map((chat) => `{ connection = "work", chat = "${chat}" }`).join(", ")}]\n`;

export async function eventually(what, check) {
  for (const giveUp = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    const found = await check();
    if (found) return found;
    assert.ok(Date.now() < giveUp, `never: ${what}`);
  }
}

/** Has something done on a Slack stand-in: see `browser.rs` in `tools/xtask`. */
export async function stage(action, body = {}) {
  const response = await fetch(`${STAGE}/${action}`, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  assert.equal(response.status, 200);
  return response.json().catch(() => null);
}

export class Bridge {
  home = mkdtempSync(join(tmpdir(), "askbridge-"));
  variables = { HOME: this.home };

  /** With a `config` of null, the bridge has no configuration file. */
  static async start(test, config = team(), variables = {}) {
    const bridge = new Bridge();
    test.after(async () => {
      await bridge.stop();
      rmSync(bridge.home, { recursive: true, maxRetries: 5 });
    });
    Object.assign(bridge.variables, variables, config ? { ASKBRIDGE_CONFIG: join(bridge.home, "askbridge.toml") } : { XDG_DATA_HOME: bridge.home });
    if (config) bridge.configure(config);
    await bridge.spawn();
    return bridge;
  }

  configure(config) {
    writeFileSync(this.variables.ASKBRIDGE_CONFIG, `[server]\nlisten = "127.0.0.1:0"\ndata_dir = "data"\n${config}`);
  }

  /** Changes the configuration, and waits until the bridge has taken it. */
  async reconfigure(config) {
    const reloads = () => this.log.split("reloaded the configuration").length;
    const before = reloads();
    this.configure(config);
    await eventually("a reload", () => reloads() > before);
  }

  async spawn() {
    this.log = "";
    this.child = spawn(ASKBRIDGE, ["serve"], { env: this.variables, cwd: this.home, stdio: ["ignore", "ignore", "pipe"] });
    this.child.stderr.on("data", (text) => (this.log += text));
    this.url = await eventually("the bridge listens", () => {
      assert.equal(this.child.exitCode, null, this.log);
      return /listening on (http:[\d./:]+)/.exec(this.log)?.[1];
    });
  }

  async stop() {
    if (this.child?.kill("SIGKILL")) await once(this.child, "exit");
  }

  /** A file in the data folder of a bridge that has no configuration. */
  dataFile(name) {
    return readFileSync(join(this.home, "askbridge", name), "utf8").trim();
  }

  request(token, path, body) {
    const content = body && { method: "POST", body: Buffer.isBuffer(body) ? body : JSON.stringify(body) };
    return fetch(this.url + path, { headers: { Authorization: `Bearer ${token}` }, ...content });
  }

  async call(token, path, body) {
    const response = await this.request(token, path, body);
    const reply = await response.json();
    assert.ok(response.ok, JSON.stringify(reply));
    return reply;
  }

  ask = (request, token = DEPLOYER) => this.call(token, "/v1/asks", request);
  act = (token, { id }, verb, body = {}) => this.call(token, `/v1/asks/${id}/${verb}`, body);
  cancel = (made) => this.act(DEPLOYER, made, "cancel");
  read = ({ id }, wait = 0) => this.call(ANA, `/v1/asks/${id}?wait=${wait}`);
  settled = (made) => this.read(made, 40);
  upload = async (name, content) => (await this.call(DEPLOYER, `/v1/attachments?${new URLSearchParams({ name })}`, content)).id;
  link = async (token) => (await this.call(token, "/v1/logins", {})).path;

  /** Makes `count` asks, a few at a time, and returns them in order. */
  async askMany(count, request) {
    const made = [];
    while (made.length < count) {
      const size = Math.min(50, count - made.length);
      made.push(...(await Promise.all(Array.from({ length: size }, (_, at) => request(made.length + at)).map((one) => this.ask(one)))));
    }
    return made;
  }

  /** A way to the bridge that can be cut, open sockets and all, or made to delay the bridge's replies. */
  async wire(test) {
    const sockets = new Set();
    const line = { isCut: false, delay: 0 };
    const server = createServer((near) => {
      if (line.isCut) return near.destroy();
      const far = connect(new URL(this.url).port, "127.0.0.1");
      sockets.add(near.on("error", () => {}).on("close", () => far.destroy()));
      sockets.add(far.on("error", () => {}).on("close", () => setTimeout(() => near.destroy(), line.delay)));
      near.pipe(far);
      far.on("data", (data) => setTimeout(() => near.write(data), line.delay));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    line.url = `http://127.0.0.1:${server.address().port}`;
    line.cut = () => {
      line.isCut = true;
      sockets.forEach((socket) => socket.destroy());
    };
    test.after(() => {
      line.cut();
      server.close();
    });
    return line;
  }
}
