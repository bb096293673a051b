from trainers.command import main
from trainers.pose.method import AnglesMethod
from trainers.pose.recipe import AnglesRecipe

main("pose", AnglesRecipe, AnglesMethod, recipe="faces-large")
