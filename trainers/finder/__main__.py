from trainers.command import main
from trainers.finder.method import FinderMethod, FinderRecipe

main("finder", FinderRecipe, FinderMethod, recipe="finder")
