"""The web page of `pgpt demo`."""

import html
from collections.abc import Callable
from typing import Any

import gradio as gr
import numpy as np

from espnet_pgpt.errors import InputError
from espnet_pgpt.frontend.spectrogram import picture
from espnet_pgpt.synthesis.api import ParallelGPT
from espnet_pgpt.synthesis.speech import Speech

MAX_CHARACTERS = 5000
PICTURED_SECONDS = 60
TEXT = "Good morning, and welcome. Shall we walk down to the river?"


def present(make: Callable[[], Speech]) -> tuple[Any, Any]:
    """Return the audio and its spectrogram, or show why there are none."""
    try:
        speech = make()
    except InputError as error:  # Gradio reads a message as HTML
        raise gr.Error(html.escape(str(error)), print_exception=False) from error
    audio = speech.fs, (speech.samples * 32767).astype(np.int16)
    return audio, picture(speech.samples[: PICTURED_SECONDS * speech.fs], speech.fs)


def build_page(model: ParallelGPT, seed: int) -> gr.Blocks:
    def say(text: str, voice: str | None, speed: float, seed: int | None) -> tuple[Any, Any]:
        if len(text) > MAX_CHARACTERS:
            raise gr.Error(
                f"This page speaks up to {MAX_CHARACTERS:,} characters. For more, use pgpt say.",
                print_exception=False,
            )
        return present(lambda: model.say(text, voice, seed or 0, speed=speed))

    def convert(source: str | None, voice: str | None, seed: int | None) -> tuple[Any, Any]:
        if source is None:
            raise gr.Error("Record or upload the speech to convert.", print_exception=False)
        return present(lambda: model.convert(source, voice, seed or 0))

    recording: dict[str, Any] = {"sources": ["upload", "microphone"], "type": "filepath"}
    recording["buttons"] = []
    with gr.Blocks(
        title="Parallel GPT", analytics_enabled=False, delete_cache=(3600, 3600)
    ) as page:
        gr.Markdown(
            "# Parallel GPT\nAny text, in any voice. Clone one only with its owner's consent."
        )
        with gr.Row():
            with gr.Column():
                voice = gr.Audio(label="Voice: a few seconds", elem_id="voice", **recording)
                with gr.Tab("Say"):
                    text = gr.Textbox(TEXT, label="Text", lines=3, elem_id="text")
                    speed = gr.Slider(
                        0.5, 2, model.synthesizer.decoding.speed, step=0.05, label="Speed"
                    )
                    speak = gr.Button("Speak", variant="primary", elem_id="speak")
                with gr.Tab("Convert"):
                    source = gr.Audio(label="Speech to convert", elem_id="source", **recording)
                    change = gr.Button("Convert", variant="primary", elem_id="convert")
            with gr.Column():
                outputs = [
                    gr.Audio(
                        label="Speech", interactive=False, buttons=["download"], elem_id="speech"
                    ),
                    gr.Image(
                        label="Spectrogram",
                        interactive=False,
                        format="png",
                        buttons=[],
                        elem_id="spectrogram",
                    ),
                ]
                number = gr.Number(seed, precision=0, label="Seed")
        # One job at a time, as seeding takes over the process's generator.
        speak.click(say, [text, voice, speed, number], outputs, concurrency_id="model")
        change.click(convert, [source, voice, number], outputs, concurrency_id="model")
    return page


def launch(
    model: ParallelGPT, seed: int, host: str, port: int | None, wait: bool = True
) -> gr.Blocks:
    page = build_page(model, seed)
    page.launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        max_file_size="500mb",
        prevent_thread_lock=not wait,
        footer_links=[],
        theme=gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css="#spectrogram img { height: 14rem; width: 100%; object-fit: fill; }",
    )
    return page
