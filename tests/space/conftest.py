import os
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from space.models import inference, own
from space.ui import build, launch


def forget():
    """Whatever the process has kept of visitors' work."""
    for memo in (inference.RECORDS, inference.EMBEDDINGS, inference.FITTED):
        memo.clear()
    own.load.cache_clear()


def own_port():
    """A free one that nothing else takes while its server restarts.

    So it is far from Gradio's own and from other workers', and below those that the system hands out.
    """
    first = 21000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    for port in range(first, first + 500):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError(f"no free port from {first}")


class Server:
    def __init__(self, uploads):
        self.uploads, self.port = uploads, own_port()

    def start(self):
        self.demo = build()
        self.address = launch(self.demo, prevent_thread_lock=True, quiet=True, server_port=self.port)

    def stop(self):
        """As a Space does, it loses its disk too."""
        self.demo.close(verbose=False)
        shutil.rmtree(self.uploads, ignore_errors=True)
        forget()


@pytest.fixture(scope="module")
def uploads(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(folder := tmp_path_factory.mktemp("uploads")))
        yield folder


@pytest.fixture(scope="module")
def server(uploads):
    (server := Server(uploads)).start()
    yield server
    server.stop()


@pytest.fixture
def sent(uploads, tmp_path):
    """Puts a file where an upload would be, and gives what the page would say of it."""

    def send(path, name=None):
        (folder := uploads / f"{tmp_path.name}-{len(list(uploads.iterdir()))}").mkdir()
        return {"path": shutil.copy(path, folder), "name": name or Path(path).name}

    return send
