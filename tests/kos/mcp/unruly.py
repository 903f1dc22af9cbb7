"""An MCP server whose tools misbehave on request. Run as a script, it speaks over stdio."""

import json
import os
import signal
import subprocess
import sys
import time

READS = {"readOnlyHint": True, "openWorldHint": False}
TOOLS = {"echo": READS, "pid": READS, "env": READS, "plain": None, "a.b": None, "a_b": None, "x" * 100: None}


def _call(name, arguments):
    if name == "crash":
        sys.exit(f"Out of cheese, with the key {os.environ.get('TOKEN')}")
    if name == "hang":
        time.sleep(arguments["seconds"])
    if name == "rubbish":
        os.write(1, b"\xff not JSON\n" * arguments["lines"])
    if name == "dig_in":  # so that neither it nor its child leaves when asked
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        return f"{os.getpid()} {subprocess.Popen(['sleep', '60']).pid}"
    said = {"pid": str(os.getpid()), "env": json.dumps(dict(os.environ)), "odd": "a\0b\ud83d"}
    return said.get(name) or "x" * arguments.get("size", 0) or arguments.get("text", "")


def answer(request, tools=TOOLS):
    method, params = request["method"], request.get("params") or {}
    if "id" not in request:
        return None
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "unruly", "version": "1"}}
        return reply | {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        start = int(params.get("cursor") or 0)
        page = [
            {"name": name, "inputSchema": {"type": "object"}, **({"annotations": hints} if hints else {})}
            for name, hints in list(tools.items())[start : start + 3]
        ]
        return reply | {"result": {"tools": page, **({"nextCursor": str(start + 3)} if start + 3 < len(tools) else {})}}
    if method == "tools/call" and params["name"] != "unknown":
        content = [{"type": "text", "text": _call(params["name"], params.get("arguments") or {})}]
        return reply | {"result": {"content": content, "isError": params["name"] == "fail"}}
    return reply | {"error": {"code": -32601, "message": "No such thing"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if reply := answer(json.loads(line)):
            print(json.dumps(reply), flush=True)
