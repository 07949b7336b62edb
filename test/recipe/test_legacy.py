from espnet_pgpt.recipe import legacy

OPTIONS = [f"--{side}_data_path_and_name_and_type" for side in ("train", "valid")]


def test_the_old_script_gets_the_whole_cache_and_the_speakers_for_its_prompts(tmp_path):
    cache = tmp_path / "features/train"
    cache.mkdir(parents=True)
    for name in ("mel", "prompt_mel", "f0", "teacher"):
        (cache / f"{name}.scp").touch()
    old = [f"{cache}/{name}.scp,{name},kaldiio" for name in ("mel", "prompt_mel")]
    words = [word for option in OPTIONS for table in old for word in (option, table)]
    words += ["--output_dir", str(tmp_path)]
    assert legacy.with_todays_data("tokenizer", *words) == words
    (tmp_path / legacy.STARTED).touch()
    tables = [word for word in legacy.with_todays_data("tokenizer", *words) if "," in word]
    assert [table.split(",")[1] for table in tables] == ["mel", "utt2spk", "f0", "teacher"] * 2
    assert tables[1] == f"{tmp_path}/raw/train/utt2spk,utt2spk,text"
