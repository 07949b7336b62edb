"""Running a recipe's steps in order. Whatever would stop a later one is reported first."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

from espnet_pgpt.errors import InputError
from espnet_pgpt.recipe.locks import Lock, locked
from espnet_pgpt.recipe.stamps import Inputs, read_stamp
from espnet_pgpt.recipe.steps import Choice, Step, Unmade, followed
from espnet_pgpt.recipe.training import Conflict, Training


class Runner:
    """Runs the steps of the stages from `first` on, and finds the output of those before.

    Runs that share `expdir` choose their folders one at a time.
    """

    def __init__(self, steps: Sequence[Step], first: int, expdir: Path) -> None:
        self.steps, self.first, self.turn = steps, first, expdir / "choosing"
        self.held = ExitStack()
        self.absent: dict[Step, str] = {}
        """Why each earlier step's output cannot be used."""

    def run(self) -> None:
        with self.held:
            asked = [step for step in self.steps if step.stage >= self.first]
            for step in self.steps:
                if step.stage < self.first:
                    self.find(step)
            self.look_ahead(asked)
            for place, step in enumerate(asked):
                try:
                    if step.wanted() and self.make(step):
                        self.look_ahead(asked[place + 1 :])
                except (InputError, Unmade) as error:
                    if not step.optional or step.found:
                        raise self.explain(error) from None
                    reason = "" if isinstance(error, Unmade) else f"\n{error}"
                    print(f"Stage {step.stage}: {step.title}: left out.{reason}", file=sys.stderr)

    def explain(self, error: InputError | Unmade) -> InputError:
        if isinstance(error, InputError):
            return error
        reason = self.absent.get(error.step, f"{error.step.home()} is missing.")
        return InputError(f"{reason} Run the earlier stages first, with the same options.")

    def find(self, step: Step) -> None:
        """Locate the output of a stage that is not asked for."""
        try:
            inputs, waiting = step.evaluate()
        except InputError as error:
            inputs, waiting, self.absent[step] = {}, {"": step}, str(error)
        if choice := step.as_it_stands(inputs, complete=not waiting):
            lock = Lock(choice.place)
            if not lock.take(alone=False):
                with closing(lock):
                    self.wait(step, choice.place, lock, alone=False)
                return self.find(step)
            self.held.enter_context(closing(lock))
            step.found = choice.place
            self.absent.pop(step, None)
            if choice.note:
                print(f"Using {choice.place} as it stands ({choice.note}).", flush=True)
            return
        place = followed(step.home())
        stamp = read_stamp(place)
        if earlier := [self.absent[other] for other in waiting.values() if other in self.absent]:
            self.absent[step] = earlier[0]
        elif stamp and stamp.done:
            cause = "; ".join(step.differences(stamp, inputs)) or "a file is missing"
            self.absent[step] = f"{place}, of stage {step.stage}, is out of date ({cause})."
        else:
            self.absent[step] = f"{place}, of stage {step.stage}, is missing or unfinished."

    def wait(self, step: Step, place: Path, lock: Lock, alone: bool) -> None:
        print(f"Stage {step.stage} waits for another run, which uses {place}.", flush=True)
        lock.wait(alone)

    def look_ahead(self, steps: Sequence[Step]) -> None:
        """Stop now for a missing input, or a trained model in the way. It writes nothing."""
        conflicts, renewed = [], set[Step]()
        for step in steps:
            step.found = None
            try:
                if self.foresee(step, renewed):
                    renewed.add(step)
            except Conflict as conflict:
                conflicts += [str(conflict)] * (not step.optional)
            except (InputError, Unmade) as error:
                if not step.optional:
                    raise self.explain(error) from None
        for step in steps:
            step.found = None
        if conflicts:
            raise Conflict("\n".join(conflicts))

    def foresee(self, step: Step, renewed: set[Step]) -> bool:
        """Return whether the step's output will come from a tokenizer that is trained anew."""
        try:
            if not step.wanted():
                return False
        except Unmade as unmade:
            if unmade.step in self.absent:
                raise
        inputs, waiting = step.evaluate()
        void = [name for name, other in waiting.items() if other in renewed]
        if isinstance(step, Training):
            step.check(inputs, void)
        if not waiting and (choice := step.choose(inputs)).current:
            step.found = choice.place
            return False
        for other in (*waiting.values(), *step.reads):
            if other in self.absent:
                raise Unmade(other)
        if isinstance(step, Training):
            return step.renews and not waiting and step.begins_anew(inputs)
        return bool(void)

    def reserve(self, step: Step) -> tuple[Choice, Inputs, Lock]:
        """Choose the step's folder and lock it. After waiting for another run, choose again."""
        while True:
            inputs, waiting = step.evaluate()
            if waiting:
                raise Unmade(next(iter(waiting.values())))
            with locked(self.turn):
                choice = step.choose(inputs)
                if not choice.current and (unmade := [o for o in step.reads if o.found is None]):
                    raise Unmade(unmade[0])
                lock = Lock(choice.place)
                if lock.take(alone=not choice.current):
                    self.held.enter_context(closing(lock))
                    if not choice.current:
                        step.claim(choice.place, inputs)
                    return choice, inputs, lock
            with closing(lock):
                # A run that writes the folder may be making the same, and will then go on using it.
                self.wait(step, choice.place, lock, not choice.current and not lock.is_written())

    def make(self, step: Step) -> bool:
        """Bring a step up to date, and return whether that took any work."""
        (place, current, note), inputs, lock = self.reserve(step)
        title = f"Stage {step.stage}: {step.title}"
        elsewhere = f", in {place}" if place != step.names[0] else ""
        if current:
            print(f"{title}: up to date{elsewhere}" + f" ({note})" * bool(note), flush=True)
        else:
            print(f"{title}{elsewhere}", flush=True)
            start = time.monotonic()
            step.run(place, inputs)
            result = f": {place / step.result}" if step.result else ""
            took = timedelta(seconds=round(time.monotonic() - start))
            print(f"  done in {took}{result}", flush=True)
        with locked(self.turn):
            lock.wait(alone=False)
            step.settle(place, inputs)
        step.found = place
        return not current
