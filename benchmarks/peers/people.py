"""MediaPipe's face mesh or dlib, from file to landmarks. It runs in the peers' own environment.

python people.py mediapipe|dlib PHOTO...   prints the mean milliseconds and faces for a photo, as JSON
python people.py tracking VIDEO            the same for a frame, with MediaPipe following one face
python people.py start PHOTO               only marks that photo, with MediaPipe
"""

import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2

Marker = Callable[[str], list[int]]  # a file → the faces in each of its pictures


def face_mesh(**options: object) -> Callable[[Any], int]:
    import mediapipe

    mesh = mediapipe.solutions.face_mesh.FaceMesh(**options)
    return lambda pixels: len(mesh.process(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)).multi_face_landmarks or ())


def mediapipe() -> Marker:
    count = face_mesh(static_image_mode=True, max_num_faces=10)
    return lambda path: [count(cv2.imread(path))]


def tracking() -> Marker:
    count = face_mesh(static_image_mode=False, max_num_faces=1)

    def annotate(path: str) -> list[int]:
        video, faces = cv2.VideoCapture(path), []
        while (pixels := video.read()[1]) is not None:
            faces.append(count(pixels))
        return faces

    return annotate


def dlib() -> Marker:
    import dlib

    package = importlib.util.find_spec("face_recognition_models")
    assert package is not None
    find = dlib.get_frontal_face_detector()
    mark = dlib.shape_predictor(str(Path(str(package.origin)).parent / "models/shape_predictor_68_face_landmarks.dat"))

    def annotate(path: str) -> list[int]:
        image = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
        return [len([mark(image, box) for box in find(image)])]

    return annotate


if __name__ == "__main__":
    mode, *files = sys.argv[1:]
    annotate = {"mediapipe": mediapipe, "start": mediapipe, "tracking": tracking, "dlib": dlib}[mode]()
    faces, times = [count for file in files for count in annotate(file)], list[float]()
    while mode != "start" and sum(times) < 1.5:
        start = time.perf_counter()
        list(map(annotate, files))
        times.append(time.perf_counter() - start)
    print(json.dumps([1000 * statistics.median(times or [0]) / len(faces), statistics.mean(faces)]))
