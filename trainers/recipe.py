"""Validated training configs, read from TOML."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

from zoo.errors import InputError, explain
from zoo.store.configs import Settings

RECIPES = Path(__file__).parent / "recipes"


class Source(Settings):
    """One set of training images."""

    species: str
    path: str  # a folder, relative to --data, or a dataset on the Hub
    weight: PositiveFloat = 1  # how often it is drawn, relative to the others
    limit: PositiveInt | None = None  # use only the first so many images, taken in turn from any subfolders
    most: PositiveInt | None = None  # and of those, so many at random
    unboxed: Literal["finder", "teacher", "whole"] = "finder"  # where images without a box get one


class Recipe(Settings):
    ABOUT_DATA: ClassVar[tuple[str, ...]] = ("credits", "license")
    SOURCE: ClassVar[type[Source]] = Source
    TAKES_VIDEO: ClassVar[bool] = False

    sources: tuple[Source, ...] = Field(min_length=1)
    start_from: str | None = None  # a model to fine-tune; otherwise the weights start random
    teacher: str = "facebook/dinov2-with-registers-base"
    finder: str | None = None  # a model that boxes the photos without a box, in place of the small finder
    steps: PositiveInt
    batch_size: int = Field(ge=2)  # per process
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    seed: int = Field(0, ge=0)
    credits: str = ""  # the data's sources and terms, for the model card
    license: str = "other"

    @classmethod
    def read(cls, name: str, method: str, changes: dict[str, Any]) -> Self:
        """A shipped recipe or a TOML file, with `changes` to its keys; dots reach into tables.

        One that `extends` another takes the keys that it lacks from there.
        """
        shipped = {
            path.stem.removeprefix(f"{method}-"): path
            for path in sorted([*RECIPES.glob(f"{method}.toml"), *RECIPES.glob(f"{method}-*.toml")])
        }
        path = shipped.get(name.removeprefix(f"{method}-"), Path(name))
        if not path.is_file():
            raise InputError(f"{name}: no such recipe; give a TOML file or one of {', '.join(shipped)}")
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            if "extends" in values:
                values = cls.read(str(values.pop("extends")), method, {}).model_dump(exclude_unset=True) | values
            for key, value in changes.items():
                *tables, last = key.split(".")
                table = values
                for part in tables:
                    table = table.setdefault(part, {})
                table[last] = value
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from None
        except ValueError as error:
            raise InputError(f"{path}: not valid TOML ({error})") from None

    @property
    def species(self) -> list[str]:
        return list(dict.fromkeys(source.species for source in self.sources))

    @property
    def parent(self) -> str:
        """What `start_from` is called on the card. A folder's whole path would tell of the user's machine."""
        return "/".join(Path(self.start_from or "").parts[-2:]).lstrip("/")

    def on(self, sets: list[tuple[str, str]], keep: Collection[str] = ()) -> Self:
        """This recipe on other data, given as (species, path). What described the old data goes, but for `keep`."""
        sources = tuple(self.SOURCE(species=species, path=path) for species, path in sets)
        defaults = {
            key: type(self).model_fields[key].get_default()
            for key in self.ABOUT_DATA
            if not any(kept.split(".")[0] == key for kept in keep)
        }
        return self.model_copy(update={"sources": sources, **defaults})
