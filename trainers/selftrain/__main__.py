from trainers.command import main
from trainers.selftrain.method import SelfTrainMethod
from trainers.selftrain.recipe import SelfTrainRecipe

main("selftrain", SelfTrainRecipe, SelfTrainMethod, recipe="human", flags=("landmarks",))
