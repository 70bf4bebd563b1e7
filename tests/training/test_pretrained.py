import huggingface_hub
import pytest

from cbr_yolo.errors import InputError
from cbr_yolo.training.pretrained import fetch_pretrained


def test_with_no_network_the_error_says_how_to_supply_a_folder(monkeypatch, tmp_path):
    def unreachable(*arguments):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(InputError, match=r"maker/net: .*FOLDER/net, and set CBR_YOLO_MODELS=FOLDER"):
        fetch_pretrained("maker/net")
    (tmp_path / "net").mkdir()
    monkeypatch.setenv("CBR_YOLO_MODELS", str(tmp_path))
    assert fetch_pretrained("maker/net") == tmp_path / "net"
