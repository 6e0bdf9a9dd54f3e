// Runs MCP's conformance suite on $ASKBRIDGE_URL. The suite cannot send a token, so a proxy on
// loopback adds it and changes nothing else.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";

const { ASKBRIDGE_URL, ASKBRIDGE_TOKEN } = process.env;
const SCENARIOS = [
  "server-initialize",
  "server-stateless",
  "ping",
  "tools-list",
  // On the older versions it needs a session, and the bridge has none.
  "server-sse-multiple-streams --spec-version 2026-07-28",
  "dns-rebinding-protection",
  "caching",
  "http-header-validation",
];

const proxy = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${ASKBRIDGE_TOKEN}`];
  const passed = request(`${ASKBRIDGE_URL}/mcp`, { method: incoming.method, headers }, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
    reply.pipe(outgoing);
  });
  passed.on("error", () => outgoing.destroy());
  outgoing.on("close", () => passed.destroy());
  incoming.pipe(passed);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${proxy.address().port}/mcp`;

const failed = [];
for (const scenario of SCENARIOS) {
  const flags = ["--url", url, "--expected-failures", "needs-fixtures.yml", "--scenario"];
  flags.push(...scenario.split(" "));
  const child = spawn("conformance", ["server", ...flags], { stdio: ["ignore", "pipe", "inherit"] });
  const [printed, [code]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
  const output = Buffer.concat(printed).toString();
  const tally = output.match(/Passed: [1-9].*/)?.[0];
  console.log(`${scenario}: ${tally}`);
  if (code !== 0 || !tally) {
    console.log(output);
    failed.push(scenario);
  }
}
proxy.close();
proxy.closeAllConnections();
process.exitCode = failed.length ? 1 : 0;
