from trainers.command import main
from trainers.faces.method import FacesMethod
from trainers.faces.recipe import FacesRecipe

main("faces", FacesRecipe, FacesMethod, recipe="labelled")
