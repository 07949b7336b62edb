"""The eSpeak NG library that `espeakng-loader` installs."""

import ctypes
import functools
import threading

import espeakng_loader
import numpy as np
from numpy.typing import NDArray

FS = 22050

# From speak_lib.h.
SYNCHRONOUS, DONT_EXIT, UTF8, CHARACTER, RATE, PITCH = 2, 0x8000, 1, 1, 1, 3
IPA_WITH_SPACES = 2 | ord(" ") << 8
Callback = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)

LOCK = threading.Lock()  # the library keeps its state in globals


@functools.cache
def library() -> ctypes.CDLL:
    espeak = ctypes.CDLL(espeakng_loader.get_library_path())
    data = espeakng_loader.get_data_path()
    if espeak.espeak_Initialize(SYNCHRONOUS, 0, data.encode(), DONT_EXIT) != FS:
        raise RuntimeError(f"eSpeak NG cannot start from {data}.")
    espeak.espeak_TextToPhonemes.restype = ctypes.c_char_p
    return espeak


def set_voice(name: str) -> ctypes.CDLL:
    if library().espeak_SetVoiceByName(name.encode()):
        raise RuntimeError(f"eSpeak NG has no voice {name}.")
    return library()


def transcribe(word: str) -> list[str]:
    """Return a word's American phonemes in IPA, a stressed vowel with its mark."""
    with LOCK:
        espeak, text, phonemes = set_voice("en-us"), ctypes.c_char_p(word.encode()), []
        while text.value:
            clause = espeak.espeak_TextToPhonemes(ctypes.byref(text), UTF8, IPA_WITH_SPACES)
            phonemes += clause.decode().split()
        return phonemes


def synthesize(text: str, voice: str, words_a_minute: int, pitch: int) -> NDArray[np.float32]:
    """Return speech at `FS`. `pitch` runs from 0 to 99."""
    chunks = []

    def collect(samples: "ctypes._Pointer[ctypes.c_short]", count: int, _: int) -> int:
        if count:
            chunks.append(np.ctypeslib.as_array(samples, (count,)) / np.float32(2**15))
        return 0

    with LOCK:
        espeak, callback, data = set_voice(voice), Callback(collect), text.encode()
        espeak.espeak_SetSynthCallback(callback)
        espeak.espeak_SetParameter(RATE, words_a_minute, 0)
        espeak.espeak_SetParameter(PITCH, pitch, 0)
        espeak.espeak_Synth(data, ctypes.c_size_t(len(data) + 1), 0, CHARACTER, 0, UTF8, None, None)
    return np.concatenate(chunks)
