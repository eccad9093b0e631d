#!/usr/bin/env python3
"""Usage: assets/terminal.py GUARD

Redraws terminal.svg. It plays the prompts of three agents through `guard hook` in a temporary repository, then runs a
person's commands on a pseudo-terminal and draws what they print.
"""

import contextlib
import html
import json
import os
import pty
import re
import subprocess
import sys
import tempfile
from pathlib import Path

START = """
git config --global user.name You
git config --global user.email you@example.com
git init -q -b main
mkdir src
printf 'get(url)\n' | tee src/fetch.rs src/login.rs > src/sync.rs
echo '# Notes' > README.md
guard init --host claude --people warn
git add -A
git commit -qm 'Start'
"""
# Each conversation's prompt, its shell lines, and whether it has stopped.
TURNS = {
    "3f2a91c0": ("add retries to fetch", ["printf 'retry(3)\\nback_off()\\n' >> src/fetch.rs"], False),
    "8be07d14": ("cache the login token", ["echo 'cache(token)' | tee -a src/login.rs > src/cache.rs"], False),
    "c45d62ab": ("use the new client in sync", ["echo 'client.get(url)' > src/sync.rs"], True),
}
SHOWN = [
    "guard status",
    "guard undo --turns 1",
]

BACKGROUND, FOREGROUND = "#1c2128", "#d1d7e0"
COLOURS = {31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 34: "#79c0ff", 35: "#d2a8ff", 36: "#56d4dd"}
CELL_WIDTH, LINE_HEIGHT, MARGIN = 8.4, 20, 18
STYLE_CODE = re.compile(r"\x1b\[([0-9;]*)m")


class Repository:
    def __init__(self, home, guard):
        self.directory = home / "repo"
        self.directory.mkdir()
        (home / "bin").mkdir()
        (home / "bin/guard").symlink_to(guard)
        # Fixed dates give the same commit ids, and so the same picture, every time.
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
            "TERM": "xterm",
            "PAGER": "cat",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_DATE": "2026-01-01T12:00:00Z",
            "GIT_COMMITTER_DATE": "2026-01-01T12:00:00Z",
        }

    def run(self, script, variables=None, **streams):
        environment = self.environment | (variables or {})
        streams = {"stdout": subprocess.DEVNULL} | streams
        subprocess.run(["bash", "-ec", script], cwd=self.directory, env=environment, check=True, **streams)

    def play_turn(self, conversation, prompt, lines, stops):
        variables = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": conversation}

        def event(name, **fields):
            payload = {"hook_event_name": name, "session_id": conversation, "cwd": str(self.directory), **fields}
            self.run("guard hook", variables, input=json.dumps(payload).encode())

        event("UserPromptSubmit", prompt=prompt)
        for line in lines:
            call = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": line}
            event("PreToolUse", **call)
            self.run(line, variables)
            event("PostToolUse", **call)
        if stops:
            event("Stop")

    def on_terminal(self, command):
        """The lines that a command prints, which must fit the terminal's buffer."""
        screen, terminal = pty.openpty()
        self.run(command, stdin=terminal, stdout=terminal, stderr=terminal, timeout=60)
        os.close(terminal)
        printed = b""
        # Linux ends a closed terminal's output with an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                printed += chunk
        os.close(screen)
        return printed.decode().splitlines()


def from_cube(number: int) -> str:
    """A terminal's colours 16 to 231 have six levels each of red, green and blue."""
    levels = [(number - 16) // place % 6 for place in (36, 6, 1)]
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def spans(line):
    colour, weight = FOREGROUND, "normal"
    for position, part in enumerate(STYLE_CODE.split(line)):
        if position % 2 and part.startswith("38;5;"):
            colour = from_cube(int(part.removeprefix("38;5;")))
        elif position % 2:
            for code in (int(code or 0) for code in part.split(";")):
                colour = FOREGROUND if code == 0 else COLOURS.get(code, colour)
                weight = {0: "normal", 1: "bold"}.get(code, weight)
        elif part:
            yield f'<tspan fill="{colour}" font-weight="{weight}">{html.escape(part, quote=False)}</tspan>'


def picture(lines):
    width = round(max(len(STYLE_CODE.sub("", line)) for line in lines) * CELL_WIDTH) + 2 * MARGIN
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    rows = [
        f'<text x="{MARGIN}" y="{MARGIN + 15 + number * LINE_HEIGHT}" xml:space="preserve">{"".join(spans(line))}</text>'
        for number, line in enumerate(lines)
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"',
            ' font-family="Menlo, DejaVu Sans Mono, Consolas, monospace" font-size="14">',
            f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
            *rows,
            "</svg>\n",
        ]
    )


def main():
    if len(sys.argv) != 2 or not Path(sys.argv[1]).is_file():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        repository = Repository(Path(home).resolve(), Path(sys.argv[1]).resolve())
        repository.run(START)
        for conversation, turn in TURNS.items():
            repository.play_turn(conversation, *turn)
        screen = []
        for command in SHOWN:
            screen += [f"\x1b[32m$\x1b[0m \x1b[1m{command}\x1b[0m", *repository.on_terminal(command)]
    Path(__file__).with_name("terminal.svg").write_text(picture(screen))


if __name__ == "__main__":
    main()
