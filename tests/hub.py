"""As much of the Hub's HTTP interface as pushing and loading use, in memory."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_standin"
BINARY = (".safetensors", ".jpg")


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs = {}, {}  # a repo has its settings, and `commits`: each commit's files, by its hash
        self.cut_downloads = self.refuse_commits = self.refuse_cards = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def files(self, repo):
        return [*self.repos[repo]["commits"].values()][-1]


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        path, hub = unquote(urlsplit(self.path).path), self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trusted = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if path.startswith("/blobs/"):
            hub.blobs[hashlib.sha256(self.body).hexdigest()] = self.body
            return self.reply({})
        if self.command == "POST" and not trusted:
            return self.reply({"error": "Invalid credentials in Authorization header"}, 401)
        if path == "/api/validate-yaml":
            if hub.refuse_cards:
                return self.reply({"errors": [{"message": '"license" must be one of the known ones'}]}, 400)
            return self.reply({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        match = re.fullmatch(r"(?:/api/\w+|/spaces)?/([^/]+/[^/]+?)(?:\.git/info/(lfs)/.*|/(\w+)/([^/]+)/?(.*))?", path)
        repo = match and hub.repos.get(match[1])
        if not repo or (repo["private"] and not trusted):
            return self.reply({"error": "Repository not found"}, 404, {"X-Error-Code": "RepoNotFound"})
        action, revision = match[2] or match[3] or "revision", match[4] or "main"
        revision = [*repo["commits"]][-1] if revision == "main" else revision
        if revision not in repo["commits"]:
            return self.reply({"error": "Invalid rev id"}, 404, {"X-Error-Code": "RevisionNotFound"})
        return getattr(self, action)(match[1], revision, repo["commits"][revision], match[5])

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def create(self, asked):
        name, kind = f"{asked['organization'] or 'me'}/{asked['name']}", asked.get("type", "model")
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(
            name, asked | {"private": asked.get("visibility") == "private", "commits": {"0" * 40: {}}}
        )
        self.reply({"url": f"{self.server.address}/{'spaces/' * (kind == 'space')}{name}"}, status)

    def revision(self, repo, commit, files, _):
        self.reply(
            {
                "id": repo,
                "sha": commit,
                "private": self.server.repos[repo]["private"],
                "siblings": [{"rfilename": name} for name in files],
            }
        )

    def tree(self, repo, commit, files, _):
        self.reply(
            [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in files.items()
            ]
        )

    def resolve(self, repo, commit, files, name):
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha1(files[name]).hexdigest()}"'}
        self.reply(files[name], headers=headers, cut=self.server.cut_downloads and name.endswith(BINARY))

    def preupload(self, *_):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        self.reply(
            {
                "files": [
                    {"path": path, "uploadMode": "lfs" if path.endswith(BINARY) else "regular", "shouldIgnore": False}
                    for path in paths
                ]
            }
        )

    def lfs(self, *_):
        actions = {"actions": {"upload": {"href": f"{self.server.address}/blobs/new"}}}
        self.reply({"transfer": "basic", "objects": [blob | actions for blob in json.loads(self.body)["objects"]]})

    def commit(self, repo, parent, files, _):
        if self.server.refuse_commits:
            return self.reply({"error": "Storage limit reached"}, 400)
        files, commit = dict(files), hashlib.sha1(parent.encode() + self.body).hexdigest()
        for kind, value in (json.loads(line).values() for line in self.body.splitlines()):
            if kind != "header":
                files[value["path"]] = (
                    self.server.blobs[value["oid"]] if kind == "lfsFile" else base64.b64decode(value["content"])
                )
        self.server.repos[repo]["commits"][commit] = files
        return self.reply({"commitUrl": f"{self.server.address}/{repo}/commit/{commit}", "commitOid": commit})

    def reply(self, content, status=200, headers=None, cut=False):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data[: 1000 if cut else None])

    def log_message(self, *_):
        pass
