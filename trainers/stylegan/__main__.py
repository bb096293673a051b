from trainers.command import main
from trainers.stylegan.method import StyleGanMethod, StyleGanRecipe

main("stylegan", StyleGanRecipe, StyleGanMethod, recipe="human")
