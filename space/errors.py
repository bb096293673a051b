"""Errors as a visitor sees them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import gettempdir

import gradio as gr
from gradio.utils import get_upload_folder

from zoo import InputError

GONE = "Gone"  # the title of the error at which the page sends its files again


class GoneError(Exception):
    """An upload was deleted, or lost in a restart. It is no `ValueError`, which pydantic would take for its own."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Errors become the one kind that Gradio passes on, and that survives ZeroGPU's worker."""
    try:
        yield
    except InputError as error:
        raise gr.Error(without_folders(str(error)), print_exception=False) from None
    except GoneError:
        raise gr.Error("The server no longer has this file.", title=GONE, print_exception=False) from None


def without_folders(message: str) -> str:
    """The visitor's files by their names alone."""
    return re.sub(f"({re.escape(get_upload_folder())}|{re.escape(gettempdir())})" + r"\S*[/\\]", "", message)
