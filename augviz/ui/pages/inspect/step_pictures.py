"""Encode the Inspect page's pictures: the source, each step's result, and each mix partner."""

from collections.abc import Collection as Set

from augviz.data.samples import Fitting, Sample
from augviz.debugging.filmstrip import Filmstrip
from augviz.pictures.overlays import Shape, in_view
from augviz.pictures.pair_views import WINDOW_KEYS, Aspect, as_numbers, windows
from augviz.pictures.tiles import Style
from augviz.sizes import Size, fit_layout
from augviz.ui.shared.actions import sheets_of

_LARGEST_SOURCE = Size(1024, 1024)


class StepPictures:
    """The encoded pictures of a filmstrip, with the label shapes and the legend that go on them."""

    def __init__(self, filmstrip: Filmstrip, layers: Set[str], aspect: Aspect) -> None:
        self.style = Style.of(filmstrip.rows, filmstrip.case.naming, layers, aspect)
        self.sheets: dict[str, bytes] = {}
        self.shapes: dict[str, list[list[Shape]]] = {}
        self.legend: dict[str, str] = {}

        source, output, frames = (
            filmstrip.rows[-1],
            filmstrip.result.samples[-1],
            filmstrip.frames(),
        )
        self.source_size = source.size
        still = source._replace(labels=source.labels._replace(motion=None))
        if not filmstrip.pipeline.fitting and max(source.size) > max(_LARGEST_SOURCE):
            still = still.fitted(
                Fitting(fit_layout(source.size, _LARGEST_SOURCE, "pad")[1], "stretch")
            )
        self._add("source", still)
        if outlines := windows(filmstrip.result.frame_matrices(-1), source.size, output.size):
            self.shapes["source"] = [outlines]
            self.legend |= WINDOW_KEYS
        self.errors = [self._add(f"frame{n}", each.samples[-1]) for n, each in enumerate(frames)]
        """Each step's warping error. The lists are empty unless a flow pair's error is shown."""
        for number, step in enumerate(filmstrip.steps):
            for place, partner in enumerate(step.partners):
                self._add(f"partner{number + 1}_{place}", frames[number].samples[partner.row])

    def _add(self, name: str, sample: Sample) -> list[float]:
        images, drawn, errors = self.style.tiles([sample])
        if (motion := sample.labels.motion) and self.style.aspect == "flow":
            self.sheets |= sheets_of(f"{name}Flow", as_numbers(motion.flow, motion.valid))
        self.shapes[name] = in_view(drawn, Size(*images.shape[1:3])).shapes
        self.sheets |= sheets_of(name, images, drawn)
        self.legend |= drawn.legend
        return list(errors)
