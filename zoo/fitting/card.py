"""The card of a fitted model."""

import re


def fitted_card(base: str | None, change: str) -> str:
    """The base's card, whose terms and data still apply, under a note on what changed. Its results do not."""
    note = f"## Fitted points\n\n{change} The sections below describe the model that it started from.\n\n"
    card = re.sub(r"^model-index:\n(-? .*\n)*|^## Results\n(.*\n?)*", "", base or "", flags=re.MULTILINE)
    before, heading, after = re.sub(r'from_pretrained\(".*"', 'from_pretrained("FOLDER_OR_HUB_ID"', card).partition(
        "## "
    )
    return before + note + heading + after
