import re
import shutil

import pytest
from huggingface_hub import ModelCard

import zoo
from model_cards.__main__ import RESULTS, STORED
from model_cards.render import with_results
from tests.photos import CAT, PERSON

MEASURED = {item.name: item for item in STORED.validate_json(RESULTS.read_bytes())}


@pytest.mark.parametrize("name", zoo.list_models())
def test_a_card_agrees_with_its_weights_results_and_template(name):
    model, measured = zoo.from_pretrained(name), MEASURED[name]
    assert measured.fingerprint == model.fingerprint(), "the weights changed: run python -m model_cards DATA"
    assert model.card == with_results(model.card, model.config.method, measured)
    data = ModelCard(model.card).data
    assert sorted(result.metric_value for result in data.eval_results) == sorted(row[3] for row in measured.results)
    assert data.license == "cc-by-nc-4.0"
    assert {"Supervision", "Data", "Limits", "Retraining"} <= set(re.findall(r"^## (.*)", model.card, re.MULTILINE))


def test_a_cards_snippet_runs(each_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CAT.path, "photo.jpg")
    exec(re.search(r"```python\n(.*?)```", each_model.card, re.DOTALL)[1], {})
    assert re.search(r"\d+\.\d+", capsys.readouterr().out)


def test_a_fitted_model_keeps_the_terms_but_claims_no_results(model):
    card = ModelCard(model.fit([(PERSON.path, zoo.Faces([PERSON.box], [PERSON.points[:1]], ["eye"]))]).card)
    assert (card.data.license, card.data.eval_results) == ("cc-by-nc-4.0", None)
    assert "## Supervision" in card.text
    assert "## Results" not in card.text
    assert 'from_pretrained("dife-all")' not in card.text
