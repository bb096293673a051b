import trainers.adapt
from trainers.command import add_flags, chosen_recipe, deliver, running, shared_options
from trainers.distil.method import DistilMethod
from trainers.distil.recipe import DistilRecipe
from trainers.loop import train
from zoo.registry import from_pretrained, read

parser = shared_options("adapt", trainers.adapt.__doc__, recipe="adapt")
add_flags(parser, ["teacher"])
parser.add_argument("--pose", action="store_true", help="insist on head angles; also save as OUT/pose/model, REPO-pose")
args = parser.parse_args()
with running(args):
    recipe, root = chosen_recipe(args, DistilRecipe, "distil")
    if args.pose:
        from_pretrained(recipe.teacher).require_angles()
    model = train(DistilMethod, recipe, root, args.out, max(1, args.save_every), renew=True)
    if args.pose:
        read(model).save_pretrained(args.out / "pose" / "model")
    deliver(model, args.push_to_hub, args.public)
    if args.pose:
        deliver(args.out / "pose" / "model", args.push_to_hub and f"{args.push_to_hub}-pose", args.public)
