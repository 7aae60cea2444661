"""The view settings, such as the seed, page and filters. Links store these models as they are."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from augviz.data.collection import Collection, PhotoFilter
from augviz.pictures.grid import View
from augviz.pictures.pair_views import Aspect

Layers = frozenset[Literal["boxes", "outlines", "masks", "keypoints", "flow"]]
TrainingStep = Annotated[int, Field(ge=0, lt=2**53)]
STOPS = 41
"""The number of positions of Present's strength slider. Links store an index into them."""


class Slide(BaseModel):
    """The slide that the Present page shows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    view: Literal["wipe", "sides", "versus", "ops"] = "wipe"
    image: Annotated[int, Field(ge=0, lt=2**31)] = 0
    draw: Annotated[int, Field(ge=0, lt=1000)] = 0
    stop: Annotated[int, Field(ge=0, lt=STOPS)] | None = None
    """The position of the strength slider. None means the policy's own strength."""


class ViewSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    mode: Literal["pairs", "after", "wipe", "draws"] = "pairs"
    seed: Annotated[int, Field(ge=0, lt=2**53)] = 0
    page: Annotated[int, Field(ge=0, lt=2**31)] = 0
    count: Annotated[int, Field(ge=1, le=48)] = 12
    focus: Annotated[int, Field(ge=0, lt=2**53)] = 0
    class_name: str = ""
    split: str = ""
    name: str = ""
    layers: Layers = frozenset()
    aspect: Aspect = "flicker"
    step: TrainingStep = 0
    pinned: str = ""
    """The name of the pinned policy that Compare shows as A."""
    slide: Slide = Slide()

    def on(self, collection: Collection) -> "ViewSettings":
        """Return the settings for another dataset, with the page, filters and layers reset."""
        fresh = {"page": 0, "class_name": "", "split": "", "name": "", "slide": Slide()}
        return self.model_copy(update=fresh | {"layers": collection.first_layers})

    def for_grid(self, quick: bool, views: int = 1) -> View:
        only = PhotoFilter(self.class_name, self.split, self.name)
        view = View(
            self.seed, self.page, self.count, None, only, self.layers, quick, self.aspect, self.step
        )
        view = replace(view, is_wiped=self.mode == "wipe", views=views)
        if self.mode == "draws":  # the original takes one tile
            return replace(view, count=max(1, self.count - 1), focus=self.focus)
        return view
