import hashlib
import os
import re
import stat
from pathlib import Path

from tenon_sdk.errors import Code, TenonError
from tenon_sdk.reasons import Reason

# A socket's path has 104 bytes on macOS and 108 on Linux.
MAX_SOCKET_DIR_BYTES = 85


def current_home() -> Path:
    # The daemon does not resolve links either, and both must arrive at the same text.
    return Path(os.path.abspath(os.environ.get("TENON_HOME") or Path.home() / ".tenon"))  # noqa: PTH100


def socket_dir(home: Path) -> Path:
    """Where the daemon of a home folder listens."""
    run_dir = home / "run"
    if re.fullmatch(r"[\w./-]+", str(run_dir), re.ASCII) and len(str(run_dir)) <= MAX_SOCKET_DIR_BYTES:
        return run_dir
    folder = Path(f"/tmp/tenon-{os.getuid()}-{hashlib.sha256(bytes(home)).hexdigest()[:16]}")
    # Anyone can make a folder in /tmp first, and would then be sent the operator's secrets.
    if os.path.lexists(folder):
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
            message = f"{folder} belongs to someone else, so it cannot hold the sockets"
            raise TenonError(Code.PERMISSION_DENIED, message, reason=Reason.SOCKET_DIR_NOT_OWNED)
    return folder


def operator_address(home: Path) -> str:
    return f"unix://{socket_dir(home) / 'operator.sock'}"
