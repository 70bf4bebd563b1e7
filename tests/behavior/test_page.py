import pytest

from cbr_yolo.behavior.run import analyze_behavior

NAME = "=<img src=x onerror=document.title=1>.mp4"


def test_the_report_stands_alone_fits_a_phone_and_keeps_text_as_text(film, blocks, table, page, tmp_path):
    video = film(lambda t: [("lying", 40, 40), ("eating" if t < 10 else "standing", 300, 40)], 20, NAME)
    run = analyze_behavior(video, tmp_path / "out", weights=blocks(), annotate=True)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(run.report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [run.report.as_uri()]
    assert page.locator(".budget td:nth-child(2)").all_inner_texts() == ["25%", "0%", "25%", "50%"]
    assert page.locator("h2").inner_text() == NAME
    assert table("samples.csv")[0]["source"] == f"'{NAME}"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [640] * 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    page.goto((tmp_path / "out/annotated" / NAME).as_uri())
    page.wait_for_function("document.querySelector('video').readyState >= 2")
    assert page.evaluate("document.querySelector('video').duration") == pytest.approx(20, abs=0.1)
