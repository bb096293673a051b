"""The card of a fitted model."""

import re


def fitted_card(base: str | None, faces: int) -> str:
    """The base's card, whose terms and data still apply, under a note on what changed. Its results do not."""
    note = (
        f"## Fitted points\n\nThe whole network was fine-tuned, with `fit`, on {faces:,} labelled faces. "
        "The sections below describe the model that it started from.\n\n"
    )
    card = re.sub(r"^model-index:\n(-? .*\n)*|^## Results\n(.*\n?)*", "", base or "", flags=re.MULTILINE)
    before, heading, after = re.sub(r'from_pretrained\(".*"', 'from_pretrained("FOLDER_OR_HUB_ID"', card).partition(
        "## "
    )
    return before + note + heading + after
