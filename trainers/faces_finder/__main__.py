from trainers.command import main
from trainers.faces_finder.method import FacesFinderMethod, FacesFinderRecipe

main("faces_finder", FacesFinderRecipe, FacesFinderMethod, recipe="faces-large")
