"""A sentence planner that proposes at random, and a ranker that learns which proposal to keep.

Usage: python examples/sentence_planner.py

The idea is that of SPoT (Walker, Rambow and Rogati, 2001). A text plan is a list of facts. The
planner joins them two at a time by random merge operations, with no knowledge of style, and
boosting learns style from ratings. The ratings here are simulated, by `simulated_rating`.
"""

import random
import re
from statistics import mean
from typing import NamedTuple

from maxmargin import Boosting
from maxmargin.tasks import Candidates, Reranking

NAMES = ["Aurora", "The Copper Pot", "Juniper", "Mill House", "Saffron"]
FACTS = [
    ("is", ["cheap", "expensive"]),
    ("is", ["quiet", "lively"]),
    ("serves", ["Thai food", "fresh pasta", "breakfast"]),
    ("has", ["friendly staff", "a terrace"]),
    ("has", ["a long wine list", "live music"]),
]


class Plan(NamedTuple):
    """A sentence plan: its text, with {} for the restaurant, and the operations that built it."""

    text: str
    operations: tuple[str, ...]  # the last is the one at the top
    verb: str | None = None  # of a plan that is still one simple clause

    @property
    def predicate(self):
        return self.text.removeprefix("{} ")

    @property
    def complement(self):
        return self.predicate.partition(" ")[2]


def merges(a, b):
    """Every way to say two plans as one, by the name of the operation."""
    ways = {
        "period": f"{a.text}. {b.text}",
        "pronoun": f"{a.text}. {b.text.replace('{}', 'it', 1)}",
        "cue word": f"{a.text}. also, {b.text.replace('{}', 'it', 1)}",
        "conjunction": f"{a.text} and {b.text}",
    }
    if a.verb and b.verb:
        ways["shared subject"] = f"{a.text} and {b.predicate}"
        if a.verb == b.verb:
            ways["shared verb"] = f"{a.text} and {b.complement}"
    if a.verb and b.text.startswith("{} "):
        ways["relative clause"] = f"{{}}, which {a.predicate}, {b.predicate}"
    if b.verb == "has":
        ways["with"] = f"{a.text}, with {b.complement}"
    return ways


def random_plan(facts, rng):
    plans = [Plan(f"{{}} {verb} {what}", (), verb) for verb, what in facts]
    while len(plans) > 1:
        a, b = (plans.pop(rng.randrange(len(plans))) for _ in range(2))
        operation, text = rng.choice(list(merges(a, b).items()))
        verb = a.verb if operation == "shared verb" else None
        plans.append(Plan(text, (*a.operations, *b.operations, operation), verb))
    return plans[0]


def realise(name, plan):
    sentences = plan.text.replace("{}", name).split(". ")
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)


def propose(rng, n=20):
    """A random text plan, and up to n different ways to say it."""
    facts = [(verb, rng.choice(options)) for verb, options in rng.sample(FACTS, rng.randint(3, 5))]
    plans = {plan.text: plan for plan in (random_plan(facts, rng) for _ in range(2 * n))}
    return Candidates(list(plans.values())[:n], input=rng.choice(NAMES))


def simulated_rating(name, plan, rng):
    """From 1 to 5. It reads only the text, and dislikes repeated names and extreme sentences."""
    text = realise(name, plan)
    lengths = [len(sentence.split()) for sentence in text.split(". ")]
    faults = 0.8 * (text.count(name) - 1) + 0.5 * len(re.findall("Also|, with [^,.]*, with", text))
    faults += sum(0.4 * (length < 5) + 0.15 * max(length - 13, 0) for length in lengths)
    return min(5, max(1, round(2 * (5 - faults + rng.gauss(0, 0.3))) / 2))


def plan_features(_, plan):
    """Counts over the plan, which boosting turns into thresholds."""
    lengths = [len(sentence.split()) for sentence in plan.text.split(". ")]
    return {
        "operation": list(plan.operations),
        "top": plan.operations[-1],
        "mentions": plan.text.count("{}"),
        "sentences": len(lengths),
        "longest sentence": max(lengths),
        "shortest sentence": min(lengths),
    }


def main():
    rng = random.Random(0)
    X = [propose(rng) for _ in range(200)]
    Y = [[simulated_rating(x.input, plan, rng) for plan in x.items] for x in X]
    model = Boosting(Reranking(plan_features), n_rounds=200, bins=8, pair_weights="quality")
    model.fit(X[:120], Y[:120], dev=(X[120:150], Y[120:150]))

    print("Mean simulated rating on 50 new text plans")
    print(f"  random         {mean(map(mean, Y[150:])):.2f}")
    print(f"  boosted        {model.score(X[150:], Y[150:]):.2f}")
    print(f"  best possible  {mean(map(max, Y[150:])):.2f}")
    print("\nThe first rules learnt")
    for name, weight in model.chosen_features()[:6]:
        print(f"  {weight:+.2f}  {name}")
    plans = X[-1]
    ranked = [realise(plans.input, plans[j]) for j, _ in model.predict_topk([plans], 20)[0]]
    print(f"\nOf {len(ranked)} candidates\n  first: {ranked[0]}\n  last:  {ranked[-1]}")


if __name__ == "__main__":
    main()
