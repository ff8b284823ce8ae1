"""Stand-ins for the Hugging Face hub on loopback, with the few routes that a download uses."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@contextmanager
def hub(name, revisions):
    """`revisions` holds each one's files by path. Yields the address, and the paths that were fetched."""
    commits = {hashlib.sha1(revision.encode()).hexdigest(): revision for revision in revisions}
    fetched = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            route, _, rest = path.removeprefix("/api").removeprefix(f"/datasets/{name}").lstrip("/").partition("/")
            if f"/datasets/{name}/" not in f"{path}/":
                return self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
            revision, _, file = (rest or "main").partition("/")
            if (revision := commits.get(revision, revision)) not in revisions:
                return self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
            files, commit = revisions[revision], hashlib.sha1(revision.encode()).hexdigest()
            oids = {path: hashlib.sha1(content).hexdigest() for path, content in files.items()}
            if route == "resolve":
                fetched.extend([file] if self.command == "GET" else [])
                return self.answer(200, files[file], {"X-Repo-Commit": commit, "ETag": f'"{oids[file]}"'})
            tree = [{"type": "file", "path": p, "size": len(files[p]), "oid": oid} for p, oid in oids.items()]
            about = {"id": name, "sha": commit, "siblings": [{"rfilename": path} for path in files]}
            return self.answer(200, json.dumps(tree if route == "tree" else about).encode(), {})

        do_HEAD = do_GET

        def answer(self, status, body, headers):
            self.send_response(status)
            for key, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(key, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", fetched
        server.shutdown()


@contextmanager
def mirror(name, folder):
    """Serves a model's files by name and nothing else, and its 404 gives no reason. Yields the address."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            file = path.removeprefix(f"/{name}/resolve/main/")
            return str(folder / (file if "/" not in file else "absent"))

        def end_headers(self):
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("ETag", f'"{hashlib.sha1(self.path.encode()).hexdigest()}"')
            super().end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
