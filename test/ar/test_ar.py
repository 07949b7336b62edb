from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch

from espnet_pgpt.ar.generation import begin, generate
from espnet_pgpt.ar.model import Condition
from espnet_pgpt.ar.onnx_backend import export
from espnet_pgpt.ar.pointer import align
from espnet_pgpt.ar.requests import MAX_SYMBOL_FRAMES, Request, draw, stretch
from espnet_pgpt.ar.sampling import Sampler
from espnet_pgpt.choices import ar_choices
from espnet_pgpt.errors import InputError

TEXTS = [[0, 5, 6, 1, 7, 0], [0, 8, 0]]
DURATIONS = [[2, 3, 1, 0, 4, 2], [1, 5, 2]]
GREEDY = [Sampler(1)] * 3
FREE = [Sampler(16)] * 3
SMALL = {"prefix": False, "lookahead": True, "history_dropout": [1.0, 0.1]}
OURS = {"f0": True, "lookahead": True, "summary": True, "history_dropout": [0.1, 0.1]}
OURS |= {"prompt_first": True}
KINDS = pytest.mark.parametrize(
    "kind", [{}, {"pointer": False}, {"all_layers": True}, SMALL, OURS], ids=str
)


def lengthen(model, bias):
    (model.pointer.planner[1] if model.config.lookahead else model.stop_check).bias.data.fill_(bias)


def build(**kind):
    return ar_choices.build(tiny.TRANSFORMER | kind, symbols=10, **tiny.SHAPE).eval()


def say(model, row, sampler=GREEDY, **options):
    return generate(model, [Request(row["text"], row["prompt"])], sampler, **options)[0]


def make_rows(kind=()):
    return [
        {
            "text": torch.tensor(text),
            "durations": torch.tensor(durations),
            "prompt": tiny.random_tokens(len(text) + 1, f0="f0" in kind),
            "tokens": tiny.random_tokens(sum(durations), f0="f0" in kind),
        }
        for text, durations in zip(TEXTS, DURATIONS, strict=True)
    ]


def collate(rows, fill=0):
    batch = {}
    for name in rows[0]:
        batch |= tiny.padded(name, [row[name] for row in rows], 0 if name == "durations" else fill)
    del batch["durations_lengths"]
    return batch


def predict(model, rows, fill=0):
    batch = collate(rows, fill)
    condition = Condition(*(batch[name] for name in Condition._fields))
    return model.predict(condition, batch["tokens"], batch["tokens_lengths"], batch["durations"])


@KINDS
def test_overfits_one_batch_and_then_recites_it(kind):
    model, rows = build(**kind), make_rows(kind)
    bound = (
        0.06 if "history_dropout" in kind else 0.02
    )  # its loss is taken with some history dropped
    assert tiny.fit(model, collate(rows), steps=120)[1]["loss"] < bound
    for row in rows:
        said = say(model.eval(), row)
        assert torch.equal(said.tokens, row["tokens"][..., : model.depth])
        assert said.ended
        assert model.pointer is None or said.durations.tolist() == row["durations"].tolist()


@KINDS
def test_padding_and_batch_mates_change_nothing(kind):
    model, rows = build(**kind), make_rows(kind)
    together = predict(model, rows, fill=3)
    for index, row in enumerate(rows):
        for both, alone in zip(together, predict(model, [row]), strict=True):
            torch.testing.assert_close(both[index, : len(row["tokens"])], alone[0])


@KINDS
def test_cached_decoding_equals_uncached(kind):
    model, row, steps = build(**kind), make_rows(kind)[0], []
    lengthen(model, -1.5)
    hook = model.heads.register_forward_hook(lambda _, __, logits: steps.append(logits))
    said = say(model, row, FREE)
    hook.remove()
    row |= {"tokens": said.tokens, "durations": said.durations}
    assert len(steps) > 2
    torch.testing.assert_close(torch.cat(steps)[: len(said.tokens), 0], predict(model, [row])[0][0])


@KINDS
def test_a_frame_sees_neither_itself_nor_the_future(kind):
    model, row = build(**kind), make_rows(kind)[0]
    changed = row | {"tokens": row["tokens"].clone()}
    changed["tokens"][5:] = (changed["tokens"][5:] + 1) % 16
    for one, other in zip(*(predict(model, [r]) for r in (row, changed)), strict=True):
        assert torch.equal(one[0, :6], other[0, :6])
        assert not torch.equal(one[0, 6], other[0, 6]) or (one.ndim == 2 and model.config.lookahead)


def test_a_frame_does_not_see_when_its_symbol_ends():
    model, row = build(), make_rows()[0]
    longer = row | {"durations": torch.tensor([2, 4, 1, 0, 3, 2])}
    stops = [predict(model, [r])[1][0] for r in (row, longer)]
    assert torch.equal(stops[0][:5], stops[1][:5])


def test_each_head_reads_its_half_and_the_stop_check_both():
    model, hidden = build(), torch.randn(32)
    for stream, half in enumerate([slice(0, 16), slice(16, 32)]):
        changed = hidden.clone()
        changed[half] += 1
        moved = (model.heads(changed) != model.heads(hidden)).flatten(1).any(1)
        assert moved.tolist() == [stream == 0, stream == 1]
        assert model.stop_check(changed) != model.stop_check(hidden)


def test_the_f0_is_read_from_both_halves():
    model, hidden = build(**OURS), torch.randn(32)
    for changed in hidden + torch.eye(2).repeat_interleave(16, 1):
        assert not torch.equal(model.heads(changed)[2], model.heads(hidden)[2])


def test_each_stream_has_its_own_top_k():
    model, row = build(), make_rows()[0]
    for head in model.heads.heads:
        head.weight.data.zero_()
        head.bias.data = -0.01 * torch.arange(16.0)
    request = Request(row["text"], row["prompt"], durations=20 * row["durations"])
    drawn = generate(model, [request], [Sampler(2), Sampler(5)])[0].tokens
    assert [set(drawn[:, stream, 0].tolist()) for stream in (0, 1)] == [{0, 1}, set(range(5))]


@pytest.mark.parametrize(("bias", "frames"), [(-50, MAX_SYMBOL_FRAMES), (50, 1)])
def test_the_pointer_visits_every_sound_whatever_the_model_says(bias, frames):
    model, row = build(), make_rows()[0]
    model.stop_check.bias.data.fill_(bias)
    said = say(model, row)
    assert said.durations.tolist() == [frames, frames, frames, 0, frames, frames]
    assert said.ended


def test_a_plain_ar_that_runs_on_is_cut_off():
    model, row = build(pointer=False), make_rows()[1]
    model.stop_check.bias.data.fill_(-50)
    assert not say(model, row).ended


def test_align():
    index, elapsed, remaining = align(torch.tensor([[2, 0, 3]]), 5)
    assert index.tolist() == [[0, 0, 2, 2, 2]]
    assert elapsed.tolist() == [[0, 1, 0, 1, 2]]
    assert remaining.tolist() == [[1, 0, 2, 1, 0]]


@pytest.mark.parametrize(("threshold", "frames"), [(0.4, 1), (0.7, 2), (0.9, 4)])
def test_a_symbol_ends_when_it_is_over_with_the_thresholds_probability(threshold, frames):
    model, row = build(), make_rows()[1]
    for parameter in model.stop_check.parameters():
        parameter.data.zero_()  # a probability of a half at every frame
    said = say(model, row, stop_threshold=threshold)
    assert said.durations.tolist() == [frames] * 3


def test_tokens_are_drawn_as_often_as_their_tempered_probs():
    logits, sampler = np.log([[1.0, 2.0]] * 1000), Sampler(2, temperature=0.5)
    assert sampler(logits, (np.arange(1000) + 0.5) / 1000).sum() == 800


@KINDS
def test_a_batch_says_what_each_row_would_alone(kind, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.ar.backends.SPARE_POSITIONS", 4)  # so the cache grows
    model = build(**kind)
    lengthen(model, -2)
    requests = [
        Request(row["text"], row["prompt"], seed) for seed, row in enumerate(make_rows(kind))
    ]
    together = generate(model, requests, FREE)
    for request, found in zip(requests, together, strict=True):
        alone = generate(model, [request], FREE)[0]
        assert torch.equal(found.tokens, alone.tokens)
        assert torch.equal(found.durations, alone.durations)


@pytest.mark.parametrize("kind", [{}, {"lookahead": True}, SMALL], ids=str)
@pytest.mark.parametrize("speed", [1.0, 0.5])
def test_pace_multiplies_the_speed_of_its_request_alone(kind, speed):
    model, row = build(**kind), make_rows(kind)[0]
    lengthen(model, -2)
    request, paces = Request(row["text"], row["prompt"]), (1.0, 2.0, 0.8)
    natural = generate(model, [request], FREE)[0].durations
    together = generate(model, [replace(request, pace=p) for p in paces], FREE, speed=speed)
    assert len({len(found.tokens) for found in together}) == len(paces)
    for pace, found in zip(paces, together, strict=True):
        assert torch.equal(found.durations, stretch(natural, 1 / (speed * pace)))
        assert torch.equal(found.tokens, say(model, row, FREE, speed=speed * pace).tokens)


def test_the_plain_ar_ignores_pace_and_refuses_speed():
    model, row = build(pointer=False), make_rows()[0]
    lengthen(model, -2)
    (paced,) = generate(model, [Request(row["text"], row["prompt"], pace=2.0)], FREE)
    assert torch.equal(paced.tokens, say(model, row, FREE).tokens)
    with pytest.raises(InputError, match="no pointer"):
        say(model, row, speed=2.0)


@pytest.mark.parametrize(
    "kind", [{"lookahead": True}, {"prefix": False}, {"history_dropout": [1, 0]}], ids=str
)
def test_what_needs_the_pointer_is_refused_without_it(kind):
    with pytest.raises(InputError, match="Without `pointer`"):
        build(pointer=False, **kind)


@pytest.mark.parametrize(
    ("kind", "order"),
    [
        ({"pointer": False}, "separator prompt_mark start {} transformer heads stop_check"),
        ({}, "separator prompt_mark start {} pointer transformer heads stop_check"),
        ({"lookahead": True}, "separator prompt_mark start {} pointer transformer heads"),
        ({"prefix": False}, "start {} pointer summary transformer heads stop_check"),
        (SMALL, "start {} pointer summary transformer heads"),
    ],
)
def test_weights_keep_the_order_that_stored_optimizer_states_go_by(kind, order):
    parts = dict.fromkeys(key.partition(".")[0] for key in build(**kind).state_dict())
    assert " ".join(parts) == order.format("text_embedding token_embedding")


def test_given_durations_and_semantic_tokens_are_kept():
    requests = [
        Request(row["text"], row["prompt"], 0, row["durations"], row["tokens"][:, 0])
        for row in make_rows()
    ]
    for request, found in zip(requests, generate(build(), requests, GREEDY), strict=True):
        assert torch.equal(found.durations, request.durations)
        assert torch.equal(found.tokens[:, 0], request.semantic[:, :1])


def test_without_a_prefix_the_prompt_is_still_heard():
    model, row = build(prefix=False), make_rows()[0]
    other = row | {"prompt": (row["prompt"] + 1) % 16}
    assert not torch.equal(*(predict(model, [r])[0] for r in (row, other)))


def test_a_stream_whose_history_is_dropped_is_never_heard():
    model, row = build(**SMALL), make_rows()[0]
    for stream, heard in enumerate([False, True]):
        changed = row | {"tokens": row["tokens"].clone()}
        changed["tokens"][:, stream] = (changed["tokens"][:, stream] + 1) % 16
        assert torch.equal(*(predict(model, [r])[0] for r in (row, changed))) != heard


def test_no_history_at_synthesis_is_history_dropout():
    model, row = build(history_dropout=[0.5, 0.0]), make_rows()[0]
    request = Request(row["text"], row["prompt"], durations=row["durations"])
    whole = generate(model, [request], FREE)[0].tokens
    without = generate(model, [replace(request, history=(0, 0))], FREE)[0].tokens
    model.dropouts = (1, 0)
    assert torch.equal(without, generate(model, [request], FREE)[0].tokens)
    assert not torch.equal(without, whole)


def test_each_column_is_fed_back_as_often_as_its_share_whatever_token_is_drawn():
    request = Request(None, None, history=(0.2, 0.7), f0_history=0.4)
    uniform, heard = draw(build(**OURS, f0_dropout=0.5), request, 40000)
    for half in (uniform[..., 0] < 0.5, uniform[..., 0] >= 0.5):
        assert heard.mean(0, where=half).tolist() == pytest.approx([0.2, 0.7, 0.4], abs=0.02)


def test_the_f0_alone_is_drawn_from_the_middle_of_its_distribution():
    model, request = build(**OURS, f0_dropout=0.5), Request(None, None, f0_history=0.4)
    (free, heard), (held, same) = (
        draw(model, replace(request, f0_share=share), 2000) for share in (1.0, 0.2)
    )
    assert (held[:, 2].min(), held[:, 2].max()) == pytest.approx((0.4, 0.6), abs=0.01)
    assert (held[:, :2] == free[:, :2]).all() and (heard == same).all()


def test_training_hides_each_columns_share_and_from_some_rows_nearly_all():
    model, seen = build(f0=True, history_dropout=[0.5, 0.0], f0_dropout=0.2).train(), []
    model.token_embedding.register_forward_hook(lambda _, given, __: seen.append(given[1]))
    model.shift_right(torch.zeros(2000, 50, 3, 1, dtype=torch.long))
    shares = seen[0].float().mean(1)
    assert shares.mean(0).tolist() == pytest.approx([0.5, 1, 0.8], abs=0.02)
    assert (shares[:, 0] < 0.1).float().mean() > 0.05


def test_a_sampled_history_has_the_models_draws_and_the_true_f0():
    model, tokens = build(**OURS, sampled_history=0.3), torch.zeros(40, 50, 3, 3, dtype=torch.long)
    logits = torch.full((40, 50, 3, 1, 16), -50.0).index_fill(-1, torch.tensor([4, 9]), 0)
    history = model.sample_history(logits, tokens)
    shares = history[:, :, :2, 0].flatten().bincount() / 4000
    assert shares[[0, 4, 9]].tolist() == pytest.approx([0.7, 0.15, 0.15], abs=0.03)
    assert not history[:, :, 2].any()


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("stride", [2, 3])
def test_a_stride_says_what_single_frames_would_if_they_read_back_only_its_last(
    stride, exported, monkeypatch
):
    model = build(**OURS, f0_dropout=0.1)
    if exported:
        export(model, None)
    requests = [Request(r["text"], r["prompt"], 0, r["durations"]) for r in make_rows(OURS)]
    strided = generate(model, [replace(own, stride=stride) for own in requests], GREEDY)

    def read_the_last(*arguments):
        uniform, heard = draw(*arguments)
        return uniform, heard & (np.arange(1, len(heard) + 1)[:, None] % stride == 0)

    monkeypatch.setattr("espnet_pgpt.ar.loop.draw", read_the_last)
    for own, single in zip(strided, generate(model, requests, GREEDY), strict=True):
        assert torch.equal(own.tokens, single.tokens)
        assert torch.equal(own.durations, single.durations)


def test_an_ar_that_always_had_its_history_takes_no_strides():
    model, row = build(), make_rows()[0]
    request = Request(row["text"], row["prompt"], durations=row["durations"])
    one, three = generate(model, [request], FREE) + generate(
        model, [replace(request, stride=3)], FREE
    )
    assert torch.equal(one.tokens, three.tokens)


def test_one_number_is_the_same_quantile_of_each_frames_f0():
    logits = -np.square(np.arange(20.0) - [[5], [12]])
    for number, offset in ((0.05, -1), (0.5, 0), (0.95, 1)):
        drawn = Sampler(20, ordered=True)(logits, np.full(2, number))
        assert drawn.tolist() == [5 + offset, 12 + offset]


def test_a_tone_is_embedded_alike_on_every_final():
    embedding = build(tones=True).text_embedding
    embedding.toneless[2:] = torch.tensor([2, 2, 2, 2, 6, 6, 6, 6])
    first, fourth, other_first, other_fourth = embedding(torch.tensor([2, 5, 6, 9]))
    torch.testing.assert_close(fourth - first, other_fourth - other_first)
    assert not torch.equal(first, fourth)


def test_no_spread_takes_the_token_between_two_likely_ones():
    codes, logits = np.arange(5.0).reshape(1, 5, 1), np.array([[0.0, -50, -50, -50, 0.01]] * 2)
    drawn = [Sampler(5, 1.0, s, codes)(logits, np.array([0.1, 0.9])).tolist() for s in (1, 0.5, 0)]
    assert drawn == [[4, 0], [3, 1], [2, 2]]


@KINDS
def test_guidance_moves_only_its_own_row_and_only_by_its_weight(kind):
    model, (first, second) = build(**kind), make_rows(kind)
    durations = [
        row["durations"] if model.pointer else torch.tensor([9]) for row in (first, second)
    ]
    plain = [
        Request(r["text"], r["prompt"], 1, d)
        for r, d in zip((first, second), durations, strict=True)
    ]
    contrast = first["text"].flip(0)

    def tokens(weight):
        guided = replace(plain[0], contrast=contrast, guidance=weight)
        return [result.tokens for result in generate(model, [guided, plain[1]], FREE)]

    expected = [result.tokens for result in generate(model, plain, FREE)]
    torch.testing.assert_close(tokens(0.0), expected)
    moved, other = tokens(500.0)
    assert torch.equal(other, expected[1])
    assert torch.equal(moved[0, 0], expected[0][0, 0])  # the semantic stream is not guided
    assert not torch.equal(moved[:, -1], expected[0][:, -1])


@KINDS
def test_running_in_parts_gives_the_beginnings_of_the_whole(kind):
    model = build(**kind)
    lengthen(model, -3)
    requests = [
        Request(row["text"], row["prompt"], seed) for seed, row in enumerate(make_rows(kind))
    ]
    whole, generation = generate(model, requests, FREE), begin(model, requests, FREE)
    for frames in range(3, max(len(own.tokens) for own in whole) + 3, 3):
        generation.run(3)
        for row, own in enumerate(whole):
            part = generation.result(row)
            assert torch.equal(part.tokens, own.tokens[:frames])
            assert part.durations.sum() == len(part.tokens)
            assert part.finished == (frames >= len(own.tokens))


@pytest.mark.parametrize("kind", [{}, SMALL, OURS, OURS | {"all_layers": True}], ids=str)
def test_onnx_runtime_draws_what_torch_does(kind):
    model, rows = build(**kind), make_rows(kind)
    requests = [
        Request(row["text"], row["prompt"], seed, 4 * row["durations"], history=(0.5, 0.8))
        for seed, row in enumerate(rows)
    ]
    requests[1] = replace(requests[1], contrast=torch.tensor([0, 9, 0]), guidance=3.0)
    expected = generate(model, requests, FREE)
    export(model, None)
    for found, own in zip(generate(model, requests, FREE), expected, strict=True):
        assert torch.equal(found.tokens, own.tokens)
