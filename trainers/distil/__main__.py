from trainers.command import main
from trainers.distil.method import DistilMethod
from trainers.distil.recipe import DistilRecipe

main("distil", DistilRecipe, DistilMethod, recipe="faces-small", flags=("teacher",))
