"""Finding each clip's words in a text of the whole recording, by what Whisper heard."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from pathlib import Path

from espnet_pgpt.constants import HAN
from espnet_pgpt.data.corpora.transcripts import WORD
from espnet_pgpt.text.documents.reading import read_document
from espnet_pgpt.text.normalize import normalize

WRITTEN = re.compile(rf"[{HAN}][^\s\w]*|(?:(?!--)[^\s—{HAN}])+(?:—|--)*")
"""A word as it stands in the text, with its punctuation."""

BREAK = re.compile(r"[.!?:\])。！？]\W*$|\n")
GRAM, COMMONEST = 3, 50
"""A clip is looked up by its runs of so many words, unless the text has them more often."""

SURPLUS = 4
"""By so many words, what was heard and what is written differ by more than a mishearing."""

LEAST_AGREEMENT = 0.6


def read_script(path: Path) -> str:
    return "\n".join(b.text for chapter in read_document(path).chapters for b in chapter.blocks)


@functools.lru_cache(2**16)
def spoken(written: str) -> list[str]:
    spelt = normalize(written, mandarin=False) if re.search(r"\d", written) else written
    return [re.sub("['’]", "", word) for word in WORD.findall(spelt.lower())]


def words_of(text: str) -> list[str]:
    return [word for written in WRITTEN.findall(text) for word in spoken(written)]


def likeness(one: Sequence[str], other: Sequence[str]) -> float:
    """Compare by letters, so that a misheard name is still close."""
    return SequenceMatcher(None, "".join(one), "".join(other), autojunk=False).ratio()


@dataclass
class Reading:
    """A clip's place in the script. In each block, `a` counts its words and `b` the script's."""

    heard: list[str]
    blocks: list[Match]
    start: int
    end: int

    @property
    def head(self) -> list[str]:
        """What was heard before the first word that matches."""
        return self.heard[: self.blocks[0].a] if self.blocks else []

    @property
    def tail(self) -> list[str]:
        return self.heard[self.blocks[-1].a + self.blocks[-1].size :] if self.blocks else self.heard


class Script:
    """A text that may hold more than was read, in any order. Matching takes linear time."""

    def __init__(self, text: str) -> None:
        found = [(word, m.span()) for m in WRITTEN.finditer(text) for word in spoken(m[0])]
        self.text, self.words, self.spans = text, [w for w, _ in found], [s for _, s in found]
        self.read = [False] * len(self.words)
        self.places = defaultdict[tuple[str, ...], list[int]](list)
        for place in range(len(self.words)):
            self.places[tuple(self.words[place : place + GRAM])].append(place)

    @functools.cached_property
    def is_punctuated(self) -> bool:
        return 200 * len(re.findall("[,.?!，。]", self.text)) > len(self.words)

    def written(self, start: int, end: int) -> str:
        stretch = self.text[self.spans[start][0] : self.spans[end - 1][1]] if start < end else ""
        return " ".join(stretch.split())

    def breaks_at(self, place: int) -> bool:
        """Tell whether a sentence, a label or a paragraph ends before that word."""
        if not 0 < place < len(self.words):
            return True
        return bool(BREAK.search(self.text[self.spans[place - 1][0] : self.spans[place][0]]))

    def blocks_from(self, heard: list[str], start: int) -> list[Match]:
        """Return the runs of words that match, but for chance ones far from the rest."""
        window = self.words[start : start + 3 * len(heard) + 30]
        found = SequenceMatcher(None, heard, window, autojunk=False).get_matching_blocks()
        blocks = [block._replace(b=start + block.b) for block in found[:-1]]
        for end, inner in ((0, 1), (-1, -2)):
            while len(blocks) > 1 and (block := blocks[end]).size < GRAM:
                if abs(block.b - block.a - blocks[inner].b + blocks[inner].a) <= block.size**2:
                    break
                del blocks[end]
        return blocks

    def locate(self, heard: list[str], cursor: int) -> Reading:
        """Look for a clip where the last one ended, and wherever its runs of words occur."""
        votes = Counter[int]()
        for n in range(len(heard)):
            if len(places := self.places.get(tuple(heard[n : n + GRAM]), ())) <= COMMONEST:
                votes.update(place - n for place in places)
        likeliest = sorted(votes, key=lambda place: (-votes[place], place < cursor, place))[:2]
        starts = [cursor, *(max(0, place - len(heard) - 10) for place in likeliest)]
        options = [self.blocks_from(heard, start) for start in starts]
        sizes = [sum(block.size for block in blocks) for blocks in options]
        best = max(range(len(starts)), key=lambda n: sizes[n] - (GRAM - 1) * bool(n))
        blocks = options[best]
        sure = blocks and (sizes[best] >= GRAM or blocks[0].b - blocks[0].a - cursor < GRAM)
        if not sure or 3 * sizes[best] < len(heard):
            return Reading(heard, [], cursor, cursor)
        return Reading(heard, blocks, blocks[0].b, blocks[-1].b + blocks[-1].size)

    def share(self, before: Reading, after: Reading) -> None:
        """Hand out the words that match nothing, where one clip ends and the next begins."""
        low, high, tail, head = before.end, after.start, before.tail, after.head

        def as_end(place: int) -> float:
            return likeness(tail, self.words[low:place]) + 0.2 * self.breaks_at(place)

        def as_start(place: int) -> float:
            return likeness(head, self.words[place:high]) + 0.2 * self.breaks_at(place)

        unheard = not (tail or head) and self.breaks_at(low) and self.breaks_at(high)
        if 0 <= high - low <= len(tail) + len(head) + 1 and not unheard:
            cut = max(range(low, high + 1), key=lambda place: as_end(place) + as_start(place))
            before.end = after.start = cut
        else:
            ceiling, floor = (high, low) if low < high else (len(self.words), 0)
            before.end = max(range(low, min(low + len(tail) + 2, ceiling) + 1), key=as_end)
            after.start = max(range(max(high - len(head) - 2, floor), high + 1), key=as_start)
        after.end = max(after.end, after.start)

    def stretches(self, reading: Reading, letters: float) -> list[range] | None:
        """Return the words that a clip says, or None if it says more than the script has.

        Where the script has more than was heard, either the reader or Whisper skipped.
        `letters`, the number that the clip's length suggests, tells which.
        """
        ends = Match(0, reading.start, 0), Match(len(reading.heard), reading.end, 0)
        lacking, kept, start = letters - len("".join(reading.heard)), [], reading.start
        for block, following in itertools.pairwise([ends[0], *reading.blocks, ends[1]]):
            low, high = block.b + block.size, following.b
            heard = following.a - block.a - block.size
            if heard - (high - low) >= SURPLUS:
                return None
            aside = not heard and self.breaks_at(low) and self.breaks_at(high)
            unread = aside or high - low - heard >= SURPLUS
            if unread and len("".join(self.words[low:high])) > lacking * (1 if aside else 1.5):
                kept.append(range(start, low))
                start = high
        return [stretch for stretch in [*kept, range(start, reading.end)] if stretch]

    def match(self, heard: Sequence[str], seconds: Sequence[float]) -> Iterator[tuple[str, float]]:
        """Yield each clip's text, or "" if the script lacks it, and how well the two agree."""
        readings = [Reading([], [], 0, 0)]
        for text in heard:
            readings.append(self.locate(words_of(text), readings[-1].end))
        readings.append(Reading([], [], len(self.words), len(self.words)))
        for n in reversed(range(1, len(readings) - 2)):  # a title, after a stretch that is not read
            own, following = readings[n : n + 2]
            if not own.blocks and following.blocks:
                place = following.start - len(following.head) - len(own.heard)
                if place > own.end and (found := self.locate(own.heard, place)).blocks:
                    readings[n] = found
        for before, after in itertools.pairwise(readings):
            self.share(before, after)
        rate = sum(len("".join(reading.heard)) for reading in readings) / (sum(seconds) or 1)
        for reading, length in zip(readings[1:-1], seconds, strict=True):
            stretches = self.stretches(reading, rate * length) or []
            places = list(itertools.chain(*stretches))
            agreement = likeness(reading.heard, [self.words[place] for place in places])
            if not places or agreement < LEAST_AGREEMENT:
                yield "", 0.0
                continue
            for place in places:
                self.read[place] = True
            yield " ".join(self.written(s.start, s.stop) for s in stretches), agreement

    def unread(self) -> Iterator[tuple[int, str]]:
        """Yield the place and the text of each stretch that no clip has matched."""
        for read, group in itertools.groupby(range(len(self.words)), self.read.__getitem__):
            if not read:
                places = list(group)
                yield places[0], self.written(places[0], places[-1] + 1)
