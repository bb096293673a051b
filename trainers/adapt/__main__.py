import trainers.adapt
from trainers.command import chosen_recipe, deliver, running, shared_options
from trainers.dife.method import DifeMethod
from trainers.dife.recipe import DifeRecipe
from trainers.headpose.method import HeadPoseMethod, HeadPoseRecipe
from trainers.loop import train

parser = shared_options("adapt", trainers.adapt.__doc__, recipe="adapt")
parser.add_argument("--pose", action="store_true", help="also learn head angles, into OUT/pose, and push as REPO-pose")
args = parser.parse_args()
with running(args):
    recipe, root = chosen_recipe(args, DifeRecipe, "adapt")
    model = train(DifeMethod, recipe, root, args.out, max(1, args.save_every), renew=True)
    if args.pose:
        shared = {key: getattr(recipe, key) for key in ("sources", "steps", "batch_size", "seed", "credits", "license")}
        pose_recipe = HeadPoseRecipe(start_from=str(model), learning_rate=0.002, **shared)
        pose = train(HeadPoseMethod, pose_recipe, root, args.out / "pose", max(1, args.save_every), renew=True)
    deliver(model, args.push_to_hub, args.public)
    if args.pose:
        deliver(pose, args.push_to_hub and f"{args.push_to_hub}-pose", args.public)
