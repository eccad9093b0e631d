"""What the suite needs of the machine: the pinned hosts, and namespaces that cut them off from the network."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

INSIDE = "GUARD_LIVE_INSIDE"
PACKAGES = Path(__file__).with_name("package.json")
FROM_CONDA = ["nodejs=26.10.0", "ripgrep=15.2.0"]
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
UNSHARE = ["unshare", *(["--map-root-user"] if os.geteuid() else []), "--net", "--pid", "--mount-proc", "--kill-child"]
LOOPBACK = ["ip", "link", "set", "lo", "up"]


class Unable(Exception):
    """This machine cannot run the suite."""


def succeed(command: list[str | Path], job: str, **env: str) -> None:
    try:
        env = os.environ | {"PATH": PATH} | env
        done = subprocess.run(command, env=env, check=False, capture_output=True, text=True, timeout=1200)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unable(f"cannot {job}: {error}") from None
    if done.returncode:
        raise Unable(f"cannot {job}: {done.stderr[-2000:]}")


def check() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise Unable("it needs Python 3.11")
    succeed([*UNSHARE, *LOOPBACK], "make network and process namespaces")


def install(directory: Path) -> None:
    """Puts Node, ripgrep and the hosts there, once for each set of versions."""
    wanted, stamp = f"{FROM_CONDA}\n{PACKAGES.read_text()}", directory / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"installing the hosts in {directory}", flush=True)
    directory.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(directory / "node", ignore_errors=True)
    micromamba = ["micromamba", "create", "-y", "-q", "-p", directory / "node", "-c", "conda-forge", *FROM_CONDA]
    succeed(micromamba, "install Node")
    shutil.copy(PACKAGES, directory)
    # Installing opencode starts it once, and it would make its directories in the home.
    elsewhere = {f"XDG_{kind}_HOME": str(directory / "xdg") for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    npm = [directory / "node/bin/npm", "install", "--prefix", directory, "--no-audit", "--no-fund"]
    succeed(npm, "install the hosts", PATH=f"{directory}/node/bin:{PATH}", **elsewhere)
    stamp.write_text(wanted)


def is_isolated() -> bool:
    return INSIDE in os.environ


def isolate(arguments: list[str]) -> None:
    """Starts over with loopback alone, an empty environment, and no process that can outlive this one."""
    env = {INSIDE: "1", "PATH": PATH, "TMPDIR": tempfile.gettempdir()}
    start = ["sh", "-c", f'{" ".join(LOOPBACK)} && exec "$@"', "sh", sys.executable]
    os.execvpe("unshare", [*UNSHARE, *start, *arguments], env)
