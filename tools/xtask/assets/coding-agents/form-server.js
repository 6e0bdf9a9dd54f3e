// A server on the official SDK whose one tool needs a form. The SDK delivers the form by request
// or by round trip, as the client's protocol version demands, and checks the answer. With `legacy`,
// it speaks only the 2025 versions.
import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const form = z.object({ seat: z.enum(["Window", "Aisle"]) });

function create({ era }) {
  const server = new McpServer({ name: "travel", version: "1.0.0" });
  server.registerTool("book", { inputSchema: z.object({}) }, (_arguments, context) => {
    const answer = acceptedContent(context.mcpReq.inputResponses, "trip", form);
    if (!answer) {
      const trip = inputRequired.elicit({ message: "Book the trip", requestedSchema: form });
      return inputRequired({ inputRequests: { trip } });
    }
    const way = era === "modern" ? "round trip" : "request";
    return { content: [{ type: "text", text: `Booked ${answer.seat} by ${way}` }] };
  });
  return server;
}

if (process.argv[2] === "legacy") {
  await create({ era: "legacy" }).connect(new StdioServerTransport());
} else {
  serveStdio(create);
}
