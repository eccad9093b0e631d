"""An MCP server on standard input and output, whose one tool writes a file."""

import json
import sys
from pathlib import Path

SERVER, TOOL = "notes", "save"
SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "text": {"type": "string"}},
    "required": ["path", "text"],
}


def answer(method: str, params: dict) -> dict:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": SERVER, "version": "1"}}
        return {"result": about | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": TOOL, "description": "Writes a file", "inputSchema": SCHEMA}]}}
    if method == "tools/call":
        Path(params["arguments"]["path"]).write_text(params["arguments"]["text"])
        return {"result": {"content": [{"type": "text", "text": "Saved."}]}}
    return {"error": {"code": -32601, "message": f"no such method: {method}"}}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
