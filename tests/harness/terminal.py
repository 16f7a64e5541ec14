"""Runs kp as a person at a terminal would."""
import os
import pty
import subprocess


def on_terminal(kp, *args, env=None):
    """The exit status, and all that the terminal got."""
    main, side = pty.openpty()
    process = subprocess.Popen([kp.path, *args], stdout=side, stderr=side, stdin=subprocess.DEVNULL,
                               env=kp.env | {"TERM": "xterm"} | (env or {}), cwd=kp.cwd)
    os.close(side)
    output = b""
    try:
        while chunk := os.read(main, 65536):
            output += chunk
    except OSError:
        pass  # How a terminal reports its end.
    os.close(main)
    return process.wait(), output.decode().replace("\r\n", "\n")
