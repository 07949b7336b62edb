import pytest
import stubs

from espnet_pgpt import InputError

GOOD = {"utterances": 40, "matched": 100, "wer": 10}


@pytest.fixture
def recipe(tmp_path):
    recipe = stubs.Recipe(tmp_path)
    recipe.options["check_tokenizer"] = "true"
    return recipe


@pytest.mark.parametrize(
    ("figures", "cause"),
    [({"matched": 55}, "do not tell which text"), ({"wer": 95}, "not intelligible")],
)
def test_a_hopeless_tokenizer_stops_the_run_until_the_user_goes_on(recipe, figures, cause):
    recipe.figures = GOOD | figures
    for jobs in (["train", "check_tokenizer"], []):
        with pytest.raises(InputError, match=rf"(?s){cause}.*--check_tokenizer false"):
            recipe.run()
        assert recipe.jobs[-2:] == jobs
    assert recipe.run(check_tokenizer="false", stop_stage=9) == ["ar"]
    assert recipe.run() == ["nar"]


@pytest.mark.parametrize(
    ("figures", "ar_args"),
    [
        ({}, ""),
        ({"wer": 95, "recordings_wer": 80}, ""),
        ({"matched": 55}, "--model_conf pointer=false"),
    ],
)
def test_it_goes_on_where_the_tokenizer_is_not_in_the_way(recipe, figures, ar_args):
    recipe.figures = GOOD | figures
    assert recipe.run(ar_args=ar_args) == ["tokenizer", "ar", "nar"]
    assert f"a WER of {recipe.figures['wer']}%" in recipe.output
