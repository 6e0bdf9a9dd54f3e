"""Asks $QUESTION through the official SDK, and replies to comments, and prints what it saw.

Usage: ask.py auto|legacy http|stdio
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main(mode: str, transport: str) -> None:
    url, token = os.environ["ASKBRIDGE_URL"], os.environ["ASKBRIDGE_TOKEN"]
    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers, timeout=300) as http:
        if transport == "http":
            server = streamable_http_client(f"{url}/mcp", http_client=http)
        else:
            env = {"ASKBRIDGE_URL": url, "ASKBRIDGE_TOKEN": token}
            binary = os.environ["BINARY"]
            server = StdioServerParameters(command=binary, args=["mcp"], env=env)
        async with Client(server, mode=mode) as client:
            print(json.dumps(await ask(client)))


async def ask(client: Client) -> dict[str, object]:
    assert len((await client.list_tools()).tools) == 6
    options = [{"label": "Staging"}, {"label": "Production"}]
    questions = [{"question": os.environ["QUESTION"], "options": options}]
    tool = "ask_user"
    arguments: dict[str, object] = {"questions": questions}
    statuses = []
    while True:
        result = await client.call_tool(tool, arguments)
        assert not result.is_error, result
        report = result.structured_content
        statuses.append(report["status"])
        if report["status"] != "pending":
            version = client.protocol_version
            return {"version": version, "statuses": statuses, "report": report}
        arguments = {"id": report["id"], "comments_seen": report["comments_seen"]}
        if any(comment["from"] == "person" for comment in report.get("comments", [])):
            tool, arguments["text"] = "reply", f"I must know: {os.environ['QUESTION']}"
        else:
            tool, arguments["wait_seconds"] = "get_answers", 45


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
