from trainers.command import main
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe

main("dife", DifeRecipe, DifeMethod, recipe="all")
