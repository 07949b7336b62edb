"""How well a linear classifier finds the phoneme and the speaker in each part of the tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from espnet_pgpt.align.hmm import Aligner
from espnet_pgpt.constants import PAUSE
from espnet_pgpt.data.audio import read_audio
from espnet_pgpt.data.tables import Utterance, by_speaker
from espnet_pgpt.synthesis.synthesizer import Synthesizer

FOLDS = 3


@dataclass(frozen=True)
class Example:
    """An utterance's frames of speech, without its pauses."""

    speaker: str
    fold: int
    phonemes: NDArray[np.str_]  # (frames,)
    parts: dict[str, NDArray[np.float32]]  # each (frames, size)


@torch.no_grad()
def read_examples(model: Synthesizer, utterances: Sequence[Utterance]) -> list[Example]:
    aligner, examples = Aligner.from_counts(model.aligner_counts.numpy()), []
    unstressed = np.array([symbol.rstrip("012345") for symbol in model.text_encoder.ids])
    for speaker, own in by_speaker(utterances).items():
        for number, utterance in enumerate(own):
            speech = torch.from_numpy(read_audio(utterance.audio, model.fs))
            voice, text = model.listen(speech), np.array(model.text_encoder(utterance.text))
            top = voice.tokens[:, 0, 0].cpu().numpy()
            symbols = np.repeat(*aligner.align(text, top, marks=model.text_encoder.marks))
            parts = {
                f"{name} stream": stream.quantizer.codes(voice.tokens[:, n]).sum(-2)
                for n, (name, stream) in enumerate(model.tokenizer.streams.items())
            }
            if model.tokenizer.has_f0:
                parts["F0"] = voice.tokens[:, -1, :1].float()
            parts["speaker vector"] = voice.speaker.expand(len(symbols), -1)
            spoken = symbols != PAUSE
            frames = {name: part.cpu().numpy()[spoken] for name, part in parts.items()}
            examples.append(Example(speaker, number % FOLDS, unstressed[symbols[spoken]], frames))
    return examples


def accuracy(features: NDArray[np.float32], labels: NDArray[np.str_], folds: NDArray) -> float:
    """Return the accuracy in percent, each fold classified by a probe trained on the others."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=60))
    found = cross_val_predict(probe, features, labels, cv=PredefinedSplit(folds))
    return 100 * float((found == labels).mean())


def commonest(labels: NDArray[np.str_]) -> float:
    return 100 * float(np.unique(labels, return_counts=True)[1].max() / len(labels))


def probe(examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    """Find a frame's phoneme from the frame, and the speaker from an utterance's moments."""
    phonemes = np.concatenate([example.phonemes for example in examples])
    speakers = np.array([example.speaker for example in examples])
    folds = np.array([example.fold for example in examples])
    frame_folds = folds.repeat([len(example.phonemes) for example in examples])
    found = {}
    for name in examples[0].parts:
        frames = [example.parts[name] for example in examples]
        # Rounded, so that a constant has no deviation, of which scaling would make noise.
        moments = np.array([np.concatenate([own.mean(0), own.std(0).round(4)]) for own in frames])
        found[name] = {
            "phoneme": accuracy(np.concatenate(frames), phonemes, frame_folds),
            "speaker": accuracy(moments, speakers, folds),
        }
    return found | {"chance": {"phoneme": commonest(phonemes), "speaker": commonest(speakers)}}
