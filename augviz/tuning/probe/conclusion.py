"""Sum up what a probe means for the user's policy, in one sentence with its reasons."""

from typing import NamedTuple

from augviz.errors import and_more
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.sizes import Size
from augviz.text import listed
from augviz.tuning.probe.probe import OWN, ProbeResult
from augviz.tuning.probe.remedies import Remedy, remedies, unmeasured
from augviz.tuning.probe.verdicts import (
    FEWEST_TO_RECOMMEND,
    HARMFUL,
    HARMLESS,
    LEARNABLE,
    SOME_LOSS,
    SUSPECT,
    UNCLEAR,
)

_OF_THE_POLICY = {
    HARMFUL: "Your policy harms your labels",
    SUSPECT: "Your policy may harm your labels",
    SOME_LOSS: "Your policy lowers the judge's score, but is not known to harm your labels",
    UNCLEAR: "There are too few images to tell whether your policy does harm",
    LEARNABLE: "Your policy makes the images harder, but the labels survive it",
    HARMLESS: "Your policy does not harm your labels",
}


class Conclusion(NamedTuple):
    sentence: str
    verdict: str
    reasons: list[str]
    remedies: list[Remedy]
    is_stale: bool
    """Whether the policy has been edited since it was measured."""

    @property
    def needed(self) -> list[Remedy]:
        return [remedy for remedy in self.remedies if remedy.is_needed]


def conclusion(probed: ProbeResult, policy: Policy, size: Size) -> Conclusion:
    """Conclude whether the policy harms the labels. `size` is the image size before its steps.

    The sentence is never milder than the verdict on the whole policy. Where a single step has a
    worse verdict than the whole policy, the conclusion gives both.
    """
    (whole,), offered = probed.rows[OWN], remedies(probed, policy, size)
    is_stale, verdict = whole.meant != without_mixes(policy), probed.verdict(whole)
    reasons = [] if is_stale else [f"The whole policy {probed.finding(whole)}."]
    framing = None if is_stale else probed.framing
    if framing and probed.verdict(framing) in (HARMFUL, SUSPECT):
        resizing = [step for step in policy.steps if step.can_act and step.resizes]
        if not any(remedy.step in resizing for remedy in offered):
            titles = [step.op.title for step in resizing]
            reasons.append(
                f"With only {listed(titles)}, it {probed.finding(framing)}. Keep more of each "
                "image in view, on Explore."
            )
    if (count := len(probed.ids)) < FEWEST_TO_RECOMMEND:
        reasons.append(
            f"The probe had only {count} held-out images, which is too few to tell what most ops "
            "do. Add more images before you rely on it."
        )
    if lacking := unmeasured(probed, policy, size):
        reasons.append(lacking)
    if not probed.clean.has_learnt:
        sentence = "The judge did not learn your classes, so this probe cannot tell what harms them"
        return Conclusion(f"{sentence}.", UNCLEAR, [], [], is_stale)
    if needed := [remedy for remedy in offered if remedy.is_needed]:
        is_sure = any(r.verdict == HARMFUL for r in needed) or (verdict == HARMFUL and not is_stale)
        titles = [remedy.step.op.title for remedy in needed]
        steps = listed(titles) if len(titles) < 4 else and_more(titles[0], len(titles))
        if is_sure and not is_stale and verdict != HARMFUL:
            reasons[0] += (
                f" That alone is rated “{verdict}”, but it includes a step that is harmful on the "
                "images that it changes."
            )
        if is_sure or is_stale or verdict == SUSPECT:
            verdict = HARMFUL if is_sure else SUSPECT
            sentence = f"{_OF_THE_POLICY[verdict]}, because of {steps}"
        elif verdict == UNCLEAR:
            sentence = f"{_OF_THE_POLICY[UNCLEAR]}, but take a closer look at {steps}"
        else:
            sentence = f"Your policy as a whole is rated “{verdict}”, but {steps} may do harm"
            verdict = SUSPECT
    elif is_stale:
        verdict, sentence = UNCLEAR, "You have changed the policy, so run the probe again"
        reasons.insert(0, "None of its steps, as they are set now, is known to be harmful.")
    else:
        sentence = _OF_THE_POLICY[verdict]
    return Conclusion(f"{sentence}.", verdict, reasons, offered, is_stale)
