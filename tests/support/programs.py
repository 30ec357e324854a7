"""Runs the programs that a deployment puts around the service."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.support.data import ROOT, need
from tests.support.servers import free_port, wait_until

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def program(name):
    # Debian keeps nginx off an ordinary user's PATH.
    return need(shutil.which(name) or shutil.which(name, path="/usr/sbin"), name)


@contextmanager
def listening(port, name, *arguments):
    """Run a server, and yield its address once it listens."""

    def accepts():
        assert process.poll() is None, f"{name} ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program(name), *arguments]) as process:
        try:
            wait_until(accepts)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def nginx(folder, replicas, prefix="/"):
    """Run deploy/nginx.conf, with this machine's addresses in place of compose's."""
    text, port = (ROOT / "deploy" / "nginx.conf").read_text(), free_port()
    (line,) = re.findall(r"server replica:8000 .*", text)
    lines = [line.replace("replica:8000", url.removeprefix("http://")) for url in replicas]
    text = text.replace(line, " ".join(lines)).replace("listen 8080", f"listen 127.0.0.1:{port}")
    (folder / "nginx.conf").write_text(text.replace("location / ", f"location {prefix} "))
    # Root's workers would become `nobody`, who cannot enter the folder.
    user = ["-g", "user root;"] if IS_ROOT else []
    return listening(port, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", *user)
