from dataclasses import replace

import pytest
import tiny
import torch

from espnet_pgpt.ar.generation import begin, generate
from espnet_pgpt.ar.loop import Generation
from espnet_pgpt.ar.model import Condition
from espnet_pgpt.ar.numpy_loop import NumpyGeneration
from espnet_pgpt.ar.onnx_backend import OnnxBackend, export
from espnet_pgpt.ar.pointer import align
from espnet_pgpt.ar.requests import MAX_SYMBOL_FRAMES, Request, draw_history, stretch
from espnet_pgpt.ar.speculation import Speculation
from espnet_pgpt.ar.variants import build_ar
from espnet_pgpt.errors import InputError
from espnet_pgpt.layers.sampling import Sampler

TEXTS = [[0, 5, 6, 1, 7, 0], [0, 8, 0]]
DURATIONS = [[2, 3, 1, 0, 4, 2], [1, 5, 2]]
GREEDY = Sampler((1, 1), (1.0, 1.0))
FREE = Sampler((16, 16), (1.0, 1.0))
SMALL = {"prefix": False, "lookahead": True, "history_dropout": [1.0, 0.1]}
KINDS = pytest.mark.parametrize(
    "kind", [{}, {"pointer": False}, {"all_layers": True}, SMALL], ids=str
)


def lengthen(model, bias):
    (model.pointer.planner[1] if model.config.lookahead else model.stop_check).bias.data.fill_(bias)


def build(**kind):
    return build_ar(tiny.TRANSFORMER | kind, symbols=10, **tiny.SHAPE).eval()


def say(model, row, sampler=GREEDY, **options):
    return generate(model, [Request(row["text"], row["prompt"])], sampler, **options)[0]


def make_rows():
    return [
        {
            "text": torch.tensor(text),
            "durations": torch.tensor(durations),
            "prompt": tiny.random_tokens(len(text) + 1),
            "tokens": tiny.random_tokens(sum(durations)),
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
    model, rows = build(**kind), make_rows()
    bound = 0.06 if kind is SMALL else 0.02  # its loss is taken with some history dropped
    assert tiny.fit(model, collate(rows), steps=120)[1]["loss"] < bound
    for row in rows:
        said = say(model.eval(), row)
        assert torch.equal(said.tokens, row["tokens"][..., : model.depth])
        assert said.ended
        assert model.pointer is None or said.durations.tolist() == row["durations"].tolist()


@KINDS
def test_padding_and_batch_mates_change_nothing(kind):
    model, rows = build(**kind), make_rows()
    together = predict(model, rows, fill=3)
    for index, row in enumerate(rows):
        for both, alone in zip(together, predict(model, [row]), strict=True):
            torch.testing.assert_close(both[index, : len(row["tokens"])], alone[0])


@KINDS
def test_cached_decoding_equals_uncached(kind):
    model, row, steps = build(**kind), make_rows()[0], []
    lengthen(model, -1.5)
    hook = model.heads.register_forward_hook(lambda _, __, logits: steps.append(logits))
    said = say(model, row, FREE)
    hook.remove()
    row |= {"tokens": said.tokens, "durations": said.durations}
    assert len(steps) > 2
    torch.testing.assert_close(torch.cat(steps)[: len(said.tokens)], predict(model, [row])[0][0])


@KINDS
def test_a_frame_sees_neither_itself_nor_the_future(kind):
    model, row = build(**kind), make_rows()[0]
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


def test_each_stream_has_its_own_top_k():
    logits = -0.01 * torch.arange(16.0).expand(200, 2, 1, 16)
    drawn = Sampler((2, 5), (1.0, 1.0))(logits, torch.rand(200, 2, 1))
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
    logits = torch.tensor([1.0, 2.0]).log().expand(1000, 1, 1, 2)
    drawn = Sampler([2], [0.5])(logits, (torch.arange(1000.0)[:, None, None] + 0.5) / 1000)
    assert drawn.sum() == 800


@KINDS
def test_a_batch_says_what_each_row_would_alone(kind, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.ar.backends.SPARE_POSITIONS", 4)  # so the cache grows
    model = build(**kind)
    lengthen(model, -2)
    requests = [Request(row["text"], row["prompt"], seed) for seed, row in enumerate(make_rows())]
    together = generate(model, requests, FREE)
    for request, found in zip(requests, together, strict=True):
        alone = generate(model, [request], FREE)[0]
        assert torch.equal(found.tokens, alone.tokens)
        assert torch.equal(found.durations, alone.durations)


@pytest.mark.parametrize("kind", [{}, {"lookahead": True}, SMALL], ids=str)
@pytest.mark.parametrize("speed", [1.0, 0.5])
def test_pace_multiplies_the_speed_of_its_request_alone(kind, speed):
    model, row = build(**kind), make_rows()[0]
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
    model.history_dropout.rates = (1, 0)
    assert torch.equal(without, generate(model, [request], FREE)[0].tokens)
    assert not torch.equal(without, whole)


def test_each_stream_is_fed_back_as_often_as_its_share_whatever_token_is_drawn():
    request, uniform = Request(None, None, history=(0.2, 0.7)), torch.rand(20000, 1, 2, 1)
    for half in (uniform / 2, 0.5 + uniform / 2):
        shares = (
            draw_history(build(history_dropout=[0.5, 0.5]), [request], half).float().mean((0, 1, 3))
        )
        assert shares.tolist() == pytest.approx([0.2, 0.7], abs=0.02)


def test_no_spread_takes_the_token_between_two_likely_ones():
    codes = torch.tensor([0.0, 1, 2, 3, 4]).view(1, 1, 5, 1)
    logits = torch.tensor([0.0, -50, -50, -50, 0.01]).expand(2, 1, 1, 5)
    uniform = torch.tensor([0.1, 0.9]).view(2, 1, 1)
    drawn = [
        Sampler([5], [1.0], [s], codes)(logits, uniform).flatten().tolist() for s in (1, 0.5, 0)
    ]
    assert drawn == [[4, 0], [3, 1], [2, 2]]


@KINDS
def test_guidance_moves_only_its_own_row_and_only_by_its_weight(kind):
    model, (first, second) = build(**kind), make_rows()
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
    assert not torch.equal(moved[:, 1], expected[0][:, 1])


@KINDS
def test_running_in_parts_gives_the_beginnings_of_the_whole(kind):
    model = build(**kind)
    lengthen(model, -3)
    requests = [Request(row["text"], row["prompt"], seed) for seed, row in enumerate(make_rows())]
    whole, generation = generate(model, requests, FREE), begin(model, requests, FREE)
    for frames in range(3, max(len(own.tokens) for own in whole) + 3, 3):
        generation.run(3)
        for row, own in enumerate(whole):
            part = generation.result(row)
            assert torch.equal(part.tokens, own.tokens[:frames])
            assert part.durations.sum() == len(part.tokens)
            assert part.finished == (frames >= len(own.tokens))


@pytest.mark.parametrize("kind", [{}, {"pointer": False}, {"lookahead": True}], ids=str)
@pytest.mark.parametrize("history", [0, 0.2, 1])
def test_speculation_says_what_single_steps_do_in_fewer(kind, history, monkeypatch):
    monkeypatch.setattr("espnet_pgpt.ar.backends.SPARE_POSITIONS", 2)  # so the cache grows
    model, row = build(history_dropout=[0.5, 0.5], heads=2, **kind), make_rows()[0]
    lengthen(model, -2)
    export(model, None)
    steps, draft = [], OnnxBackend.draft
    monkeypatch.setattr(OnnxBackend, "draft", lambda *given: steps.append(1) or draft(*given))
    for seed in range(4):
        durations = 3 * row["durations"] if model.config.lookahead else None
        requests = [Request(row["text"], row["prompt"], seed, durations, history=(history,) * 2)]
        with torch.inference_mode():
            (expected,) = Generation(model, requests, FREE, 0.7).finish()
            steps.clear()
            (found,) = Speculation(model, requests, FREE, 0.7).finish()
        assert torch.equal(found.tokens, expected.tokens)
        assert torch.equal(found.durations, expected.durations)
        assert (len(steps) < len(found.tokens)) == (history < 1)


@pytest.mark.parametrize("kind", [{"history_dropout": [0.5, 0.5]}, SMALL], ids=str)
@pytest.mark.parametrize("spread", [(1, 1), (0, 0.5)])
def test_the_numpy_loop_draws_what_the_torch_one_does(kind, spread):
    model, rows = build(heads=2, **kind), make_rows()
    export(model, None)
    sampler = Sampler((5, 99), (0.7, 1.2), spread, torch.randn(2, 3, 16, 4))
    requests = [
        Request(row["text"], row["prompt"], seed, 4 * row["durations"], history=(0.5, 0.8))
        for seed, row in enumerate(rows)
    ]
    requests[1] = replace(requests[1], contrast=torch.tensor([0, 9, 0]), guidance=3.0)
    fast = begin(model, requests, sampler)
    with torch.inference_mode():
        expected = Generation(model, requests, sampler, 0.5).finish()
    assert isinstance(fast, NumpyGeneration)
    for found, own in zip(fast.finish(), expected, strict=True):
        assert torch.equal(found.tokens, own.tokens)
