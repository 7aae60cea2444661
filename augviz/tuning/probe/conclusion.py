"""What a probe means for the user's policy, in one sentence and its reasons."""

from typing import NamedTuple

from augviz.errors import and_more
from augviz.policy import Policy
from augviz.policy.editing import without_mixes
from augviz.sizes import Size
from augviz.text import listed
from augviz.tuning.probe.probe import OWN, Probed
from augviz.tuning.probe.remedies import Remedy, remedies, unmeasured
from augviz.tuning.probe.verdicts import HARMFUL, HARMLESS, LEARNABLE, SOME_LOSS, SUSPECT, UNCLEAR

_OF_THE_POLICY = {
    HARMFUL: "Your policy harms your labels",
    SUSPECT: "Your policy may harm your labels",
    SOME_LOSS: "Your policy costs the judge part of its score",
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
    """The policy has been edited since it was measured."""

    @property
    def needed(self) -> list[Remedy]:
        return [remedy for remedy in self.remedies if remedy.is_needed]


def conclusion(probed: Probed, policy: Policy, size: Size) -> Conclusion:
    """It is never milder than the policy's own row. `size` is where the policy's steps start."""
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
    if lacking := unmeasured(probed, policy, size):
        reasons.append(lacking)
    if not probed.clean.has_learnt:
        sentence = "The judge did not learn your classes, so this probe cannot tell what harms them"
        return Conclusion(f"{sentence}.", UNCLEAR, [], [], is_stale)
    if needed := [remedy for remedy in offered if remedy.is_needed]:
        is_sure = any(r.verdict == HARMFUL for r in needed) or (verdict == HARMFUL and not is_stale)
        verdict, titles = HARMFUL if is_sure else SUSPECT, [r.step.op.title for r in needed]
        steps = listed(titles) if len(titles) < 4 else and_more(titles[0], len(titles))
        sentence = f"{_OF_THE_POLICY[verdict]}, because of {steps}"
    elif is_stale:
        verdict, sentence = UNCLEAR, "You have changed the policy, so run the probe again"
        reasons.insert(0, "None of its steps, as they are set now, is known to be harmful.")
    else:
        sentence = _OF_THE_POLICY[verdict]
    return Conclusion(f"{sentence}.", verdict, reasons, offered, is_stale)
