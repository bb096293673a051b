from trainers.command import main
from trainers.headpose.method import HeadPoseMethod, HeadPoseRecipe

main("headpose", HeadPoseRecipe, HeadPoseMethod, recipe="human")
