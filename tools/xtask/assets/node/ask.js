// Asks $QUESTION through an official SDK with its default time-out, replies to comments, and
// prints what it saw as JSON.
// Usage: ask.js sdk|client http|stdio [SECONDS that the bridge is told to wait]
import assert from "node:assert/strict";

const [library, transportName, wait] = process.argv.slice(2);
const { ASKBRIDGE_URL, ASKBRIDGE_TOKEN, BINARY, QUESTION } = process.env;
const REQUEST_TIMEOUT = -32001;

const modules = {
  sdk: ["sdk/client/index.js", "sdk/client/streamableHttp.js", "sdk/client/stdio.js"],
  client: ["client", "client/stdio"],
}[library].map((name) => import(`@modelcontextprotocol/${name}`));
const { Client, StreamableHTTPClientTransport, StdioClientTransport } = Object.assign(
  {},
  ...(await Promise.all(modules)),
);

const transport =
  transportName === "http"
    ? new StreamableHTTPClientTransport(new URL(`${ASKBRIDGE_URL}/mcp${wait ? `?wait=${wait}` : ""}`), {
        requestInit: { headers: { Authorization: `Bearer ${ASKBRIDGE_TOKEN}` } },
      })
    : new StdioClientTransport({
        command: BINARY,
        args: wait ? ["mcp", "--wait", `${wait}s`] : ["mcp"],
        env: { ASKBRIDGE_URL, ASKBRIDGE_TOKEN },
      });

// The older SDK tells the agreed version to nobody but its transport.
let version;
const setVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => {
  version = agreed;
  setVersion?.(agreed);
};

const client = new Client({ name: "ask", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(transport);
version = client.getNegotiatedProtocolVersion?.() ?? version;
assert.equal((await client.listTools()).tools.length, 6);

const options = [{ label: "Staging" }, { label: "Production" }];
let call = { name: "ask_user", arguments: { questions: [{ question: QUESTION, options }] } };
const statuses = [];
for (;;) {
  const result = await client.callTool(call).catch((error) => {
    if (error.code !== REQUEST_TIMEOUT) throw error;
  });
  assert.ok(!result?.isError, JSON.stringify(result));
  const report = result?.structuredContent;
  statuses.push(report?.status ?? "timed out");
  if (report?.status === "pending") {
    const about = { id: report.id, comments_seen: report.comments_seen };
    call = report.comments?.some((comment) => comment.from === "person")
      ? { name: "reply", arguments: { ...about, text: `I must know: ${QUESTION}` } }
      : { name: "get_answers", arguments: { ...about, wait_seconds: 45 } };
  } else if (report) {
    console.log(JSON.stringify({ version, statuses, report }));
    break;
  }
}
await client.close();
