import re

import soundfile
from browsing import Page

from espnet_pgpt.data.lists import Row
from espnet_pgpt.scoring.page import write_page
from espnet_pgpt.scoring.results import Result
from espnet_pgpt.scoring.summary import summarize


def test_the_page_fits_a_phone_and_explains_every_column(reference, browser, tmp_path):
    scores = {"sim": 0.8, "sim_others": 0.5, "distill_mos": 4, "dnsmos": 3, "utmos": 3}
    names = "ours", "kan-bayashi/libritts_gst+xvector_conformer_fastspeech2"
    results = {name: [Result("a", 1, 0, missing=False, **scores)] for name in names}
    rows = [Row("1089_134686_000001_000001_and_a_long_tail_to_the_id", "", reference, "Hi")]
    write_page(tmp_path, rows, dict.fromkeys(names, (reference,)), results, summarize(results))
    page = Page(browser)
    page.use_phone()
    browser.get((tmp_path / "listen.html").as_uri())
    assert page.fits_phone()
    assert page.run("return document.querySelector('.clips').scrollWidth") <= 360
    columns, terms, meanings = (
        [e.get_property("textContent") for e in browser.find_elements("tag name", tag)]
        for tag in ("th", "dt", "dd")
    )
    assert terms == columns[1:] and len(terms) == 7
    assert all(len(meaning) > 20 for meaning in meanings)


def test_only_a_systems_clip_is_tagged_as_synthetic(reference, tmp_path):
    (output := tmp_path / "a.wav").write_bytes(reference.read_bytes())
    files = {"ours": [output], "recordings": [reference]}
    results = {name: [Result("a", 1, 0, missing=False)] for name in files}
    rows = [Row("a", "", reference, "Hi", reference)]
    write_page(tmp_path, rows, files, results, summarize(results))
    clips = re.findall(r'audio src="(.+?)"', (tmp_path / "listen.html").read_text())
    tagged = ["Synthetic" in soundfile.SoundFile(tmp_path / clip).comment for clip in clips]
    assert tagged == [False, True, False]
