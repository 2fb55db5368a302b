"""A stand-in for figshare on the loopback interface: an article's listing, and its files."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote, unquote


class Host(HTTPServer):
    """Serves `files`. `faults` lists, by file name or "article", what goes wrong in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.faults, self.asked = {}, {}, []
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.source = f"{self.address}/article"

    def listing(self):
        entries = [
            {
                "id": number,
                "name": name,
                "size": len(content),
                "is_link_only": False,
                "download_url": f"{self.address}/redirect/{quote(name)}",
                "supplied_md5": "",
                "computed_md5": hashlib.md5(content).hexdigest(),
            }
            for number, (name, content) in enumerate(self.files.items())
        ]
        return json.dumps({"files": entries}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, name = self.server, unquote(self.path.rpartition("/")[2])
        if self.path.startswith("/redirect/"):
            self._answer(302, Location=f"/files/{quote(name)}")
            return
        host.asked.append(name)
        content = host.listing() if name == "article" else host.files[name]
        match (host.faults.get(name) or [None]).pop(0):
            case "busy":
                self._answer(503)
            case "cut short":
                self._answer(200, content[: len(content) // 2], len(content))
            case "changed":
                self._answer(200, content[::-1])
            case "too long":
                self._answer(200, 2 * content)
            case None:
                self._answer(200, content)

    def _answer(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": length or len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running_host():
    with Host() as host:
        thread = threading.Thread(target=host.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield host
        finally:
            host.shutdown()
            thread.join()
