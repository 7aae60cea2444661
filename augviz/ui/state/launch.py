"""The policy, dataset and options that the app was started with."""

from hashlib import sha256

from augviz.data.collection import Collection
from augviz.data.sources.watching import DatasetWatcher
from augviz.interop.own_pipeline import OwnPipeline
from augviz.pipeline.from_policy.defaults import opening_policy
from augviz.policy import Policy
from augviz.policy.presets import PRESETS
from augviz.tuning.options import Tuning
from augviz.ui.state.document import Document
from augviz.ui.state.view import ViewSettings

SAMPLES_SEED = 5594
"""The seed for the built-in samples.

With the opening policy, it puts the best photos first and gives none of them odd colours.
"""


class Launch:
    """What the app was started with. Visitors can open no other dataset from the disk."""

    def __init__(
        self,
        policy: Policy,
        collection: Collection,
        tuning: Tuning | None = None,
        own: OwnPipeline | None = None,
    ) -> None:
        self.policy, self.tuning, self.own = policy, tuning or Tuning(), own
        self.watch = DatasetWatcher(collection)
        usual = opening_policy(collection)
        self.named_policy = None if policy == usual else policy.to_dict()
        is_preset = any(policy == Policy.preset(name) for name in PRESETS)
        self._own_size = usual.size if is_preset else policy.size
        place = collection.place.name if collection.place else collection.title
        self.dataset = sha256(place.encode(errors="backslashreplace")).hexdigest()[:16]
        """An id for the dataset, which is the same whenever the app is started on this path."""

    @property
    def collection(self) -> Collection:
        """The dataset, as its files were when they were last scanned."""
        return self.watch.latest

    @property
    def document(self) -> Document:
        """The document that a tab starts with if there is no saved work."""
        count = 6 if self.collection.first_layers else 12  # labels need larger tiles
        seed = SAMPLES_SEED if self.collection.is_built_in else 0
        view = ViewSettings(seed=seed, count=count).on(self.collection)
        document = Document(self.policy, self.collection, view, own_size=self._own_size)
        if not self.own:
            return document
        return document.keeping("The augviz policy").but(own=self.own, shows_own=True)
