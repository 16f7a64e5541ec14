"""A slow or wrong debuginfod server, mocked on loopback. tests/vm has the real one."""
import http.server
import threading
import time

import pytest

from harness.cache import build_id
from harness.process import run
from harness.terminal import on_terminal

REQUEST = "sell item->count price"


@pytest.fixture
def stripped(compile, tmp_path):
    run("strip", compile("cache_marked.c"), "-o", tmp_path / "app")
    return tmp_path / "app"


class Slow(http.server.BaseHTTPRequestHandler):
    """Serves `files` by the last part of the path, pausing halfway."""
    files = {}
    pause = 0

    def do_GET(self):
        body = self.files[self.path.rpartition("/")[2]].read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100])
        time.sleep(self.pause)
        self.wfile.write(body[100:])

    def log_message(self, *args):
        pass


@pytest.fixture
def mock():
    listener = http.server.HTTPServer(("127.0.0.1", 0), Slow)
    threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
    Slow.pause = 0
    yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}", "no_proxy": "127.0.0.1",
           "XDG_CACHE_HOME": ""}
    listener.shutdown()
    listener.server_close()


def test_a_wrong_file_from_a_server_is_refused(kp, stripped, compile, mock):
    Slow.files = {"debuginfo": compile("cache_marked.c", "-O0 -g")}
    assert "another build" in kp("probe", "-x", stripped, "-D", REQUEST, env=mock, status=1).stderr


def test_progress_is_shown_on_a_terminal(kp, compile, stripped, mock):
    Slow.files, Slow.pause = {"debuginfo": compile("cache_marked.c")}, 2.5
    status, shown = on_terminal(kp, "buildid-cache", "-a", stripped, env=mock)
    assert status == 0 and f"\rdebug info {build_id(stripped)[:12]}: " in shown
    assert shown.endswith("\r\x1b[K")
