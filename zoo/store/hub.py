"""To and from the Hugging Face Hub, with its failures in plain words."""

import os
from contextlib import suppress
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from zoo.errors import InputError

NAMESPACE = "ZOO_NAMESPACE"  # where it is set, short names load from this user's or organisation's repositories


def namespace() -> str | None:
    return os.environ.get(NAMESPACE) or None


def download(repo: str, revision: str | None, files: list[str]) -> Path:
    """The folder of `files` in the local cache, which also serves when the Hub cannot be reached."""
    import httpx2
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=files))
    except errors.RevisionNotFoundError as error:
        raise InputError(f"{repo}: the repository has no revision {revision}") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(f"{repo}: neither a folder nor on the Hub. If it is private, run `hf auth login`") from error
    except errors.IncompleteSnapshotError as error:
        raise InputError(
            f"{repo}: an earlier download was cut off; load it again when the Hub can be reached"
        ) from error
    except errors.LocalEntryNotFoundError as error:
        raise InputError(f"{repo}: not a folder, not in the cache, and the Hub cannot be reached") from error
    except (OSError, httpx2.HTTPError) as error:
        raise InputError(f"{repo}: the download was cut off; try again ({error})") from error


def download_once(repo: str, file: str) -> Path:
    """A `file` that never changes, so the Hub is not asked again once it is in the cache."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a name on the Hub, as `download` will say
        if isinstance(path := try_to_load_from_cache(repo, file), str):
            return Path(path)
    return download(repo, None, [file]) / file


def check_login(repo: str, token: str | None = None) -> None:
    """Fail now if a push to `repo` certainly would."""
    from huggingface_hub import get_token
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(repo)
    except ValueError as error:
        raise InputError(f"{repo}: not a name for a repository ({error})") from None
    if not (token or get_token()):
        raise InputError(f"{repo}: pushing needs a token with write access; run `hf auth login`, or set HF_TOKEN")


def upload(
    folder: Path,
    repo: str,
    private: bool = True,
    token: str | None = None,
    message: str = "Upload with zoo",
    **kind: Any,
) -> str:
    """Every file below `folder`, in one commit, whose address is returned. `kind` goes to `create_repo`."""
    import httpx2
    from huggingface_hub import CommitOperationAdd, HfApi
    from huggingface_hub.errors import HfHubHTTPError

    check_login(repo, token)
    api, repo_type = HfApi(token=token), kind.get("repo_type")
    files = [
        CommitOperationAdd(path.relative_to(folder).as_posix(), path)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]
    try:
        repo = api.create_repo(repo, private=private, exist_ok=True, **kind).repo_id
        _check_visibility(repo, repo_type, private, bool(api.repo_info(repo, repo_type=repo_type).private))
        return str(api.create_commit(repo, files, commit_message=message, repo_type=repo_type))
    except HfHubHTTPError as error:
        refused = error.response.status_code in (401, 403)
        raise InputError(
            f"{repo}: {'the token may not write there' if refused else 'the Hub refused the push'} ({error})"
        ) from error
    except (OSError, RuntimeError, JSONDecodeError, httpx2.HTTPError) as error:
        raise InputError(f"{repo}: the push was cut off, or the Hub cannot be reached ({error})") from error
    except InputError:
        raise
    except ValueError as error:  # as the client reports a card or a file that the Hub will not take
        raise InputError(f"{repo}: the Hub refused the push ({' '.join(str(error).split())})") from error


def _check_visibility(repo: str, repo_type: str | None, wanted_private: bool, is_private: bool) -> None:
    """A push never changes it: opening a repository would also publish its other files and its whole history."""
    if wanted_private and not is_private:
        raise InputError(f"{repo} exists and is public; to publish there, pass --public, or private=False")
    if is_private and not wanted_private:
        raise InputError(
            f"{repo} exists and is private, so nothing was pushed. To publish it with all its files and history, "
            f"run `hf repos settings {repo} --public{f' --repo-type {repo_type}' * bool(repo_type)}` and push again"
        )
