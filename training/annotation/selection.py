"""Pick the reports most worth annotating. Reasons take turns, and so do the classes of a reason."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from befund.labels import LabelSet, State
from befund.tables.columns import key
from training.annotation.advisers import Opinion
from training.annotation.folder import Item
from training.annotation.near_duplicates import NearDuplicates

_RARE_SHARE = 0.05

Candidate = tuple[Opinion, str]


def select(
    opinions: Sequence[Opinion], label_set: LabelSet, count: int, earlier: Iterable[Item]
) -> list[Item]:
    """`opinions` are in random order, which settles ties and fills what the reasons leave."""
    # Where reports follow a template, a rare finding changes only a word or two.
    by_labels: defaultdict[frozenset[tuple[str, State]], NearDuplicates]
    by_labels = defaultdict(NearDuplicates)
    taken = set()
    for item in earlier:
        taken.add(key(item.text))
        by_labels[frozenset(item.pre_labels.items())].add(item.text)

    def fresh(candidates: Iterable[Candidate]) -> Iterator[Item]:
        for opinion, reason in candidates:
            text, alike = opinion.item.text, by_labels[frozenset(opinion.labels.items())]
            if key(text) not in taken and alike.add_if_new(text):
                taken.add(key(text))
                yield replace(opinion.item, reason=reason, pre_labels=opinion.labels)

    reasons = (_doubted(opinions), _disputed(opinions, label_set), _rare(opinions))
    picked = _in_turns(_in_turns(map(fresh, queues)) for queues in reasons)
    others = fresh((opinion, "variety: unlike the others") for opinion in opinions)
    return list(islice(chain(picked, others), count))


def _in_turns(queues: Iterable[Iterator[Item]]) -> Iterator[Item]:
    waiting = deque(queues)
    while waiting:
        queue = waiting.popleft()
        if item := next(queue, None):
            yield item
            waiting.append(queue)


def _doubted(opinions: Sequence[Opinion]) -> Iterator[list[Candidate]]:
    by_class: defaultdict[str, list[Opinion]] = defaultdict(list)
    for opinion in opinions:
        for name in opinion.doubts:
            by_class[name].append(opinion)
    for name, own in by_class.items():
        own.sort(key=lambda opinion: -opinion.doubts[name])
        yield [(o, f"model doubt: {name}, {1 - o.doubts[name]:.0%} sure") for o in own]


def _disputed(opinions: Sequence[Opinion], label_set: LabelSet) -> Iterable[list[Candidate]]:
    by_class: defaultdict[str, list[Candidate]] = defaultdict(list)
    for opinion in opinions:
        for name, state in opinion.dissent.items():
            own = opinion.labels.get(name, label_set.unmentioned)
            by_class[name].append((opinion, f"disagreement: {name}, model {own}, rules {state}"))
    return by_class.values()


def _rare(opinions: Sequence[Opinion]) -> Iterator[list[Candidate]]:
    by_label: defaultdict[tuple[str, State], list[Opinion]] = defaultdict(list)
    for opinion in opinions:
        for label in opinion.labels.items():
            by_label[label].append(opinion)
    for (name, state), own in sorted(by_label.items(), key=lambda pair: len(pair[1])):
        if len(own) <= _RARE_SHARE * len(opinions):
            reason = f"rare class: {name} {state}, in {len(own):,} of {len(opinions):,} reports"
            yield [(opinion, reason) for opinion in own]
