import pytest
from huggingface_hub import snapshot_download
from transformers import Dinov2Config, Dinov2Model


@pytest.fixture(scope="session")
def teacher():
    try:
        return snapshot_download("facebook/dinov2-small", allow_patterns=["config.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"needs facebook/dinov2-small from the Hub: {error}")


@pytest.fixture(scope="session")
def tiny_teacher(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teacher")
    Dinov2Model(Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(folder)
    return str(folder)
