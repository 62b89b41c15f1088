"""A web server on loopback, with ranges, tags and faults on demand."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, asked = self.server, self.headers.get("Range")
        site.requests.append((self.path, asked))
        if site.refusals:
            status, retry_after = site.refusals.pop(0)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            return
        if (data := site.files.get(self.path)) is None:
            self.send_error(404)
            return
        tag = f'"{hashlib.sha256(data).hexdigest()}"'
        is_part = asked and site.has_ranges and self.headers.get("If-Range", tag) == tag
        start = int(asked.removeprefix("bytes=").rstrip("-")) if is_part else 0
        if is_part and start >= len(data):
            self.send_error(416)
            return
        self.send_response(206 if is_part else 200)
        headers = {"Content-Length": len(data) - start, "ETag": tag, "X-Repo-Commit": "1" * 40}
        if is_part:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        for name in headers.keys() - site.without:
            self.send_header(name, str(headers[name]))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[start:][: site.breaks_after])

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url = f"http://127.0.0.1:{site.server_port}"
        site.files, site.requests, site.refusals = {}, [], []
        site.has_ranges, site.breaks_after, site.without = True, None, set()
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        try:
            yield site
        finally:
            site.shutdown()
