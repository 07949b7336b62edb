"""Have Kaldi write the files beside this one. Run it here, with Kaldi's programs on PATH.

`final.raw` has the layers of Kaldi's x-vector recipe, narrow and with random values.
`long.npy` and `short.npy` are its x-vectors of `prompt.flac` and of that file's first 0.2 s, by
the commands and settings of ESPnet's `tts.sh`.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import kaldiio
import numpy as np
import soundfile

from espnet_pgpt.data.audio import resample
from espnet_pgpt.text import espeak

HERE, WIDTH = Path(__file__).parent.resolve(), 12
CONTEXTS = [(-2, -1, 0, 1, 2), (-2, 0, 2), (-3, 0, 3), (0,), (0,)]
EXTRACTION = """
compute-mfcc-feats --high-freq=7600 --num-mel-bins=30 --num-ceps=30 --snip-edges=false scp:wav.scp ark:mfcc
compute-vad --vad-energy-threshold=5.5 --vad-proportion-threshold=0.12 --vad-frames-context=2 ark:mfcc ark:vad
apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:mfcc ark:centred
select-voiced-frames ark:centred ark:vad ark:voiced
echo output-node name=output input=tdnn6.affine | nnet3-copy --nnet-config=- final.raw network
nnet3-xvector-compute --use-gpu=no --min-chunk-size=25 --chunk-size=10000 network ark:voiced ark:vectors
"""  # noqa: E501
random = np.random.default_rng(0)


def component(name, kind, source):
    return f"component name={name} type={kind}\n" + (
        f"component-node name={name} component={name} input={source}\n"
    )


def layer(name, source, inputs, outputs):
    affine = f"NaturalGradientAffineComponent input-dim={inputs} output-dim={outputs}"
    return (
        component(f"{name}.affine", affine, source)
        + component(f"{name}.relu", f"RectifiedLinearComponent dim={outputs}", f"{name}.affine")
        + component(f"{name}.batchnorm", f"BatchNormComponent dim={outputs}", f"{name}.relu")
    )


def graph():
    text, last, size = "input-node name=input dim=30\n", "input", 30
    for number, context in enumerate(CONTEXTS, 1):
        frames = ", ".join(f"Offset({last}, {n})" if n else last for n in context)
        source = f"Append({frames})" if len(context) > 1 else last
        text += layer(f"tdnn{number}", source, size * len(context), WIDTH)
        last, size = f"tdnn{number}.batchnorm", WIDTH
    text += component("sums", f"StatisticsExtractionComponent input-dim={WIDTH}", last)
    pooling = f"StatisticsPoolingComponent input-dim={2 * WIDTH + 1} right-context=10000"
    text += component("pooled", f"{pooling} output-stddevs=true", "sums")
    text += layer("tdnn6", "Round(pooled, 1)", 2 * WIDTH, 512)
    return text + "output-node name=output input=tdnn6.batchnorm\n"


def statistics(match):
    """Stand in for those of training, of which a new network has none."""
    size = int(match[2])
    mean, variance = (" ".join(map(str, random.uniform(0.2, 2, size))) for _ in range(2))
    return f"{match[1]}<Count> 1000 <StatsMean> [ {mean} ] <StatsVar> [ {variance} ] </Batch"


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)

    def kaldi(commands, text=""):
        options = {"shell": True, "check": True, "text": True, "stdout": subprocess.PIPE}
        return subprocess.run(f"set -e; {commands}", input=text, cwd=folder, **options).stdout

    fresh = kaldi("nnet3-init --binary=false - -", graph())
    norms = r"(?s)(<BatchNormComponent> <Dim> (\d+).*?)<Count>.*?</Batch"
    kaldi("nnet3-copy - final.raw", re.sub(norms, statistics, fresh))
    said = resample(
        espeak.synthesize("Here is a voice. It waits.", "en-us", 160, 50), espeak.FS, 16000
    )
    speech = np.concatenate([said, np.zeros(24000), said[:8000] / 20])
    speech = 0.9 * speech + 5e-4 * random.standard_normal(len(speech))
    soundfile.write(HERE / "prompt.flac", speech, 16000)
    speech, _ = soundfile.read(HERE / "prompt.flac", dtype="int16")
    for key, clip in {"long": speech, "short": speech[:3200]}.items():
        soundfile.write(folder / f"{key}.wav", clip, 16000)
    (folder / "wav.scp").write_text("long long.wav\nshort short.wav\n")
    kaldi(EXTRACTION)
    shutil.copy(folder / "final.raw", HERE)
    for key, vector in kaldiio.load_ark(str(folder / "vectors")):
        np.save(HERE / f"{key}.npy", vector)
