"""Each trainer's method, recipe class and default recipe, for tools that go through them all."""

from typing import Any

from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.distil.method import DistilMethod
from trainers.distil.recipe import DistilRecipe
from trainers.faces.method import FacesMethod
from trainers.faces.recipe import FacesRecipe
from trainers.faces_finder.method import FacesFinderMethod, FacesFinderRecipe
from trainers.finder.method import FinderMethod, FinderRecipe
from trainers.headpose.method import HeadPoseMethod, HeadPoseRecipe
from trainers.pose.method import AnglesMethod
from trainers.pose.recipe import AnglesRecipe
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe
from trainers.sgll.method import SgllMethod
from trainers.sgll.recipe import SgllRecipe
from trainers.stylegan.method import StyleGanMethod, StyleGanRecipe

TRAINERS: dict[str, tuple[Any, Any, str]] = {
    "faces": (FacesMethod, FacesRecipe, "labelled"),
    "pose": (AnglesMethod, AnglesRecipe, "faces-large"),
    "faces_finder": (FacesFinderMethod, FacesFinderRecipe, "faces-large"),
    "distil": (DistilMethod, DistilRecipe, "faces-small"),
    "finder": (FinderMethod, FinderRecipe, "finder"),
    "stylegan": (StyleGanMethod, StyleGanRecipe, "human"),
    "dife": (DifeMethod, DifeRecipe, "all"),
    "selftrain": (SelfTrainMethod, SelfTrainRecipe, "human"),
    "sgll": (SgllMethod, SgllRecipe, "human"),
    "headpose": (HeadPoseMethod, HeadPoseRecipe, "human"),
}
