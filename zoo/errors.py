from pydantic import ValidationError


class InputError(ValueError):
    """Input that cannot be used. The message names the input and the cause."""


def explain(error: ValidationError) -> str:
    """A failed validation in one line, with each bad key and value."""
    return "; ".join(
        f"{'.'.join(map(str, item['loc']))}: {item['msg']} (got {item['input']!r:.60})".removeprefix(": ")
        for item in error.errors()
    )
