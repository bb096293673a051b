"""MediaPipe's face mesh or dlib on whole photos, from file to landmarks. It runs in the peers' own environment.

python people.py mediapipe|dlib PHOTO...   prints the mean milliseconds and faces for a photo, as JSON
"""

import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2


def mediapipe() -> Callable[[str], int]:
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, max_num_faces=50)
    return lambda path: len(mesh.process(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)).multi_face_landmarks or ())


def dlib() -> Callable[[str], int]:
    import dlib

    package = importlib.util.find_spec("face_recognition_models")
    assert package is not None
    find = dlib.get_frontal_face_detector()
    mark = dlib.shape_predictor(str(Path(str(package.origin)).parent / "models/shape_predictor_68_face_landmarks.dat"))

    def annotate(path: str) -> int:
        image = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
        return len([mark(image, box) for box in find(image)])

    return annotate


if __name__ == "__main__":
    annotate = {"mediapipe": mediapipe, "dlib": dlib}[sys.argv[1]]()
    photos = sys.argv[2:]
    times = list[float]()
    faces = statistics.mean(map(annotate, photos))
    while sum(times) < 1.5:
        start = time.perf_counter()
        list(map(annotate, photos))
        times.append(time.perf_counter() - start)
    print(json.dumps([1000 * statistics.median(times) / len(photos), faces]))
