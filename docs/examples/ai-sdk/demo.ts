// An agent whose refunds need approval. Its model is scripted, so that it needs no API key.
// Usage: npm start -- [CONVERSATION] [ORDER]

import { generateText, isStepCount, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

import { askPeople } from "./askbridge.ts";

const [conversation = "ticket-4711", order = "A17"] = process.argv.slice(2);

const result = await generateText({
  model: scripted(["lookUp", { order }], ["refund", { order, euros: 40 }]),
  prompt: `Refund order ${order}.`,
  stopWhen: isStepCount(5),
  tools: {
    lookUp: tool({
      inputSchema: z.object({ order: z.string() }),
      execute: async () => "It cost 40 euros.",
    }),
    refund: tool({
      inputSchema: z.object({ order: z.string(), euros: z.number() }),
      execute: async ({ euros }) => {
        console.log("Refunding", euros);
        return "Refunded.";
      },
    }),
  },
  toolApproval: askPeople({ conversation, except: ["lookUp"] }),
});
console.log(result.text);

/** A model that makes these calls in turn, and then repeats what it was last told. */
function scripted(...calls: [toolName: string, input: object][]): MockLanguageModelV4 {
  const usage = {
    inputTokens: { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 0, text: 0, reasoning: 0 },
  };
  return new MockLanguageModelV4({
    doGenerate: async ({ prompt }) => {
      const parts = prompt.flatMap((message) => (message.role === "tool" ? message.content : []));
      const outputs = parts.flatMap((part) => (part.type === "tool-result" ? [part.output] : []));
      const call = calls[outputs.length];
      const toolCallId = `call_${outputs.length}`;
      return {
        content: call
          ? [{ type: "tool-call", toolCallId, toolName: call[0], input: JSON.stringify(call[1]) }]
          : [{ type: "text", text: JSON.stringify(outputs.at(-1)) }],
        finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
        usage,
        warnings: [],
      };
    },
  });
}
