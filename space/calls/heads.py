"""The heads in photos and videos: those that a model finds, and those that the visitor boxed."""

from itertools import count
from typing import Annotated

from pydantic import BaseModel, Field

from space.calls.messages import Head, Json, Model, Upload, chosen
from space.errors import without_folders
from space.limits import MAX_LABELLED, check_amount
from space.models import inference, shipped
from space.models.inference import Box, Choice, Job
from zoo.formats.records import Record


class Search(BaseModel):
    file: Upload
    boxes: Annotated[list[tuple[int, Box]], Field(max_length=MAX_LABELLED)] = []  # each with its frame, or 0
    only_boxes: bool = False
    video: bool = False

    def jobs(self) -> list[Job]:
        searched = [] if self.only_boxes else [Job(self.file.path, None, self.video)]
        return searched + [Job(self.file.path, tuple(self.boxes), self.video)] * bool(self.boxes)


def find_heads(model: Model, searches: list[Search]) -> Json:
    """For each search, the points' names and each frame's heads, of which the boxed ones come last."""
    check_amount([search.file.path for search in searches])
    choice, jobs = chosen(model), [job for search in searches for job in search.jobs()]
    found = dict(zip(jobs, inference.annotate(choice, jobs, _lender_of_angles(choice)), strict=True))
    return {"results": [_result([found[job] for job in search.jobs()]) for search in searches]}


def _lender_of_angles(model: Choice) -> Choice | None:
    """The fast model gives angles for any that has none, so that nobody picks a species."""
    needed = not model.outside_gpu().gives_angles and shipped.FAST in shipped.able_to("angles")
    return Choice(shipped.FAST) if needed else None


def _result(parts: list[list[Record]]) -> Json:
    records = [record for part in parts for record in part]
    frames, tracks = dict[int | None, Json](), count(1 + max((max(one.tracks or [-1]) for one in parts[0]), default=-1))
    for part in parts:
        for record in (record for record in part if not record.error):
            ids = record.tracks if part is parts[0] or not record.tracks else [next(tracks) for _ in record.tracks]
            frame = frames.setdefault(record.frame, {"frame": record.frame, "time": record.time, "heads": []})
            frame["heads"] += [head.model_dump() for head in Head.each(record.faces, ids)]
    return {
        "names": records[0].faces.names,
        "skeleton": [[int(index) for index in pair] for pair in records[0].faces.skeleton],
        "frames": list(frames.values()),
        "error": next((without_folders(record.error) for record in records if record.error), None),
    }
