"""The time of `fit` on twenty labelled photos, and its accuracy on the others, with no boxes given.

python benchmarks/fitting.py LABELS [MODEL]
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import zoo
from zoo.formats.reading import read_records

PHOTOS, MEASURED = 20, 30


def main(labels: str, name: str = "faces-large") -> None:
    records = [record for record in read_records(Path(labels)) if len(record.faces) == 1]
    records = [records[index] for index in np.random.default_rng(0).permutation(len(records))]
    model, start = zoo.from_pretrained(name), time.perf_counter()
    fitted = model.fit([(record.file, record.faces) for record in records[:PHOTOS]])
    seconds, others = time.perf_counter() - start, records[PHOTOS:][:MEASURED]
    errors = [
        np.nanmean(np.linalg.norm(faces.points - record.faces.points, axis=-1))
        for record, faces in zip(others, fitted.annotate_many(record.file for record in others), strict=True)
        if len(faces) == 1
    ]
    figures = {"seconds": seconds, "found_once": len(errors) / len(others), "error": np.mean(errors)}
    print(json.dumps({key: round(float(value), 2) for key, value in figures.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
