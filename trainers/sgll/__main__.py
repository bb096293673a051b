from trainers.command import main
from trainers.sgll.method import SgllMethod
from trainers.sgll.recipe import SgllRecipe

main("sgll", SgllRecipe, SgllMethod, recipe="human")
