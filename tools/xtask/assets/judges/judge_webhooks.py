"""Verifies recorded webhooks with the Standard Webhooks reference library.

Usage: judge_webhooks.py RECORDING SECRET
"""

import json
import sys
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError

KINDS = {"ask.requested", "ask.delivered", "ask.resolved"}


def main() -> None:
    requests = json.loads(Path(sys.argv[1]).read_text())
    verifier = Webhook(sys.argv[2])
    bodies: dict[str, str] = {}
    kinds = set()
    for request in requests:
        body, headers = request["body"], request["headers"]
        if accepts(verifier, body + " ", headers):
            sys.exit("the verifier accepts a changed body")
        kinds.add(verifier.verify(body, headers)["type"])
        if bodies.setdefault(headers["webhook-id"], body) != body:
            sys.exit("a retry changed its body")
    if kinds != KINDS or not len(KINDS) == len(bodies) < len(requests):
        sys.exit(f"expected each of {KINDS} once, with retries; got {bodies}")
    print(f"{len(requests)} requests for {len(bodies)} events verified")


def accepts(verifier: Webhook, body: str, headers: dict[str, str]) -> bool:
    try:
        verifier.verify(body, headers)
    except WebhookVerificationError:
        return False
    return True


if __name__ == "__main__":
    main()
