"""Verifies recorded receipts with PyJWT, against the published keys.

Usage: judge_receipts.py RECORDING
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import jwt
from jwt.utils import base64url_encode

REPEATED = [
    "agent",
    "binding",
    "context",
    "metadata",
    "questions",
    "attachments",
    "answers",
]


def main() -> None:
    recording = json.loads(Path(sys.argv[1]).read_text())
    keys = jwt.PyJWKSet.from_dict(recording["jwks"])
    used = {judge(ask, keys) for ask in recording["asks"]}
    if len(used) < 2:
        sys.exit("expected receipts from before and after a rotation")
    judge_correction(recording["corrected"], keys)
    print(
        f"{len(recording['asks'])} receipts verified under {len(used)} keys; altered ones refused"
    )


def judge_correction(corrected: dict[str, str], keys: jwt.PyJWKSet) -> None:
    receipt = corrected["receipt"]
    key = keys[jwt.get_unverified_header(receipt)["kid"]].key
    claims = jwt.decode(receipt, key, algorithms=["EdDSA"])
    question, answer = claims["questions"][0], claims["answers"][0]
    found = (question["proposal"], answer["text"], answer["edited"])
    if found != (corrected["proposal"], corrected["text"], True):
        sys.exit(f"the receipt does not hold the corrected proposal: {found}")
    print("the corrected proposal is in its receipt")


def judge(ask: dict[str, Any], keys: jwt.PyJWKSet) -> str:
    """Returns the id of the key that signed it."""
    receipt = ask["receipt"]
    kid = str(jwt.get_unverified_header(receipt)["kid"])
    claims = jwt.decode(receipt, keys[kid].key, algorithms=["EdDSA"])
    expected = {name: ask[name] for name in [*REPEATED, "answered_by"]}
    expected["details_sha256"] = hashlib.sha256(ask["details"].encode()).hexdigest()
    if claims != {**expected, "sub": ask["id"], "iat": claims["iat"]}:
        sys.exit(f"the claims differ from the ask: {claims}")
    claims["answers"][0]["selected"] = ["Production"]
    header, _, signature = receipt.split(".")
    altered = base64url_encode(json.dumps(claims).encode()).decode()
    try:
        jwt.decode(
            f"{header}.{altered}.{signature}", keys[kid].key, algorithms=["EdDSA"]
        )
    except jwt.InvalidSignatureError:
        return kid
    sys.exit("an altered receipt was accepted")


if __name__ == "__main__":
    main()
