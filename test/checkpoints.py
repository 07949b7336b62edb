"""Small pretrained models with random values, in the formats that the real ones come in."""

import numpy as np
import onnx
import tiny
import torch
from onnx import TensorProto, helper, numpy_helper


def write_wav2vec2(directory, **changes):
    from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = Wav2Vec2Config(**sizes, intermediate_size=32, conv_dim=[8] * 7, **changes)
    Wav2Vec2ForCTC(config).save_pretrained(directory)
    Wav2Vec2FeatureExtractor().save_pretrained(directory)
    return str(directory)


def with_old_names(weights):
    """Name weight norm's tensors as torch once did."""
    new = "parametrizations.weight.original"
    return {
        k.replace(f"{new}0", "weight_g").replace(f"{new}1", "weight_v"): v
        for k, v in weights.items()
    }


def write_beats(path):
    """Microsoft's format: the older names for weight norm, and none of ESPnet's additions."""
    from espnet2.beats.encoder import BeatsEncoder

    cfg = {
        "embed_dim": 16,
        "encoder_layers": 2,
        "encoder_embed_dim": 32,
        "encoder_ffn_embed_dim": 32,
        "encoder_attention_heads": 2,
        "deep_norm": True,
        "relative_position_embedding": True,
        "gru_rel_pos": True,
    }
    weights = with_old_names(BeatsEncoder(1, beats_config=cfg).state_dict())
    model = {name: tensor for name, tensor in weights.items() if "_pad." not in name}
    torch.save({"cfg": cfg, "model": model}, path)
    return str(path)


def write_s3prl(path, family, **changes):
    """S3PRL's converted `hubert` or `wav2vec2` (as XLS-R is), or Microsoft's `wavlm`."""
    from s3prl.upstream.hubert import hubert_model as hubert
    from s3prl.upstream.wav2vec2 import wav2vec2_model as wav2vec2
    from s3prl.upstream.wavlm.WavLM import WavLM, WavLMConfig

    cfg = {
        "conv_feature_layers": "[(8,10,5)] + [(8,3,2)] * 4 + [(8,2,2)] * 2",
        "encoder_layers": 3,
        "encoder_embed_dim": 32,
        "encoder_ffn_embed_dim": 32,
        "encoder_attention_heads": 2,
        "encoder_layerdrop": 0.5,
    }
    task = {"data": "/home/me/corpus", "normalize": family == "wav2vec2"}
    if family == "wavlm":
        cfg |= {"relative_position_embedding": True, "gru_rel_pos": True}
        stored = {"cfg": cfg | changes, "model": WavLM(WavLMConfig(cfg)).state_dict()}
    else:
        if family == "hubert":
            cfg, stored = cfg | {"label_rate": 50}, {"dictionaries_symbols": [["<s>", "0", "1"]]}
            configs = hubert.HubertConfig(**cfg), hubert.HubertPretrainingConfig()
            model = hubert.HubertModel(*configs, stored["dictionaries_symbols"])
        else:
            cfg, stored = cfg | {"extractor_mode": "layer_norm", "layer_norm_first": True}, {}
            model = wav2vec2.Wav2Vec2Model(wav2vec2.Wav2Vec2Config(**cfg))
        stored |= {"task_cfg": task, "model_cfg": cfg | changes, "model_weight": model.state_dict()}
    torch.save(stored, path)
    return str(path)


def write_vocos(directory, n_mels=100, padding="center", sample_rate=24000):
    """The layout of charactr/vocos-mel-24khz, saved by the `vocos` package's own model."""
    from vocos import Vocos

    stft = {"n_fft": 1024, "hop_length": 256, "padding": padding}
    sizes = {"input_channels": n_mels, "dim": 16, "intermediate_dim": 32, "num_layers": 2}
    config = {
        "feature_extractor": {
            "class_path": "vocos.feature_extractors.MelSpectrogramFeatures",
            "init_args": {"sample_rate": sample_rate, "n_mels": n_mels} | stft,
        },
        "backbone": {"class_path": "vocos.models.VocosBackbone", "init_args": sizes},
        "head": {"class_path": "vocos.heads.ISTFTHead", "init_args": {"dim": 16} | stft},
    }
    model = Vocos.from_hparams(tiny.write(directory / "config.yaml", config))
    torch.save(model.state_dict(), directory / "pytorch_model.bin")
    return str(directory)


def write_campplus(path, size=12, bins=80):
    weight = np.random.default_rng(0).standard_normal((bins, size), np.float32)
    graph = helper.make_graph(
        [
            helper.make_node("ReduceMax", ["feats"], ["pooled"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["pooled", "weight"], ["embs"]),
        ],
        "campplus",
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, ["B", "T", bins])],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, ["B", size])],
        [numpy_helper.from_array(weight, "weight")],
    )
    opset = [helper.make_opsetid("", 14)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), path)
    return str(path)


def write_wavlm_ecapa(path, config, width=16):
    """UniSpeech's format: WavLM in its original names, the head, and the training loss's matrix."""
    from s3prl.upstream.wavlm.WavLM import WavLM, WavLMConfig
    from torch.nn import BatchNorm1d, Conv1d, Linear

    parts = {"feature_extract.model": WavLM(WavLMConfig(config))}

    def unit(name, inputs, outputs, kernel):
        parts[name.format("conv")] = Conv1d(inputs, outputs, kernel)
        parts[name.format("bn")] = BatchNorm1d(outputs)

    unit("layer1.{}", config["encoder_embed_dim"], width, 5)
    for block in ("layer2", "layer3", "layer4"):
        for n in (1, 2):
            unit(f"{block}.Conv1dReluBn{n}.{{}}", width, width, 1)
            parts[f"{block}.SE_Connect.linear{n}"] = Linear(width, width)
        for n in range(7):
            unit(f"{block}.Res2Conv1dReluBn.{{}}s.{n}", width // 8, width // 8, 3)
    parts |= {"conv": Conv1d(3 * width, width, 1), "bn": BatchNorm1d(2 * width)}
    parts |= {f"pooling.linear{n}": Conv1d(width, width, 1) for n in (1, 2)}
    parts |= {"linear": Linear(2 * width, 256), "loss_calculator.projection": Linear(256, 4)}
    model = {f"{name}.{k}": v for name, part in parts.items() for k, v in part.state_dict().items()}
    torch.save(
        {"model": model | {"feature_weight": torch.randn(config["encoder_layers"] + 1)}}, path
    )
    return str(path)
