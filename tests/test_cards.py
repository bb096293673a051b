import re
import shutil

import numpy as np
import pytest
from huggingface_hub import ModelCard

import zoo
from model_cards.__main__ import RESULTS, STORED
from model_cards.render import runs, trained_card, with_results
from tests.photos import CAT, PERSON
from trainers.catalogue import TRAINERS
from trainers.fitted.recipe import FittedRecipe
from zoo.geometry.boxes import iou

SHARED = ("What it does", "Training", "Data", "Limits")
FACTS = {"labelled": 80, "model_labelled": 0, "per_species": 20, "mirror_transfer": True, "teacher": "faces-large"}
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


@pytest.mark.parametrize("name", zoo.list_models())
def test_a_shipped_recipe_is_described_as_on_its_card(name):
    model = zoo.from_pretrained(name, device="cpu")
    method = model.config.method
    trainer, last = runs(name, method)[-1]
    recipe = (FittedRecipe if method == "fitted" else TRAINERS[trainer][1]).read(last, trainer, {})
    new, shipped = (
        dict(re.findall(r"^## (.*)\n\n(.*)", card, re.MULTILINE))
        for card in (trained_card(method, recipe, FACTS), model.card)
    )
    assert [new[heading] for heading in SHARED] == [shipped[heading] for heading in SHARED]


def test_a_cards_snippet_prints_what_its_own_model_finds(each_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CAT.path, "photo.jpg")
    printed, faces = [], each_model.annotate(CAT.path)
    exec(re.search(r"```python\n(.*?)```", each_model.card, re.DOTALL)[1], {"print": printed.append})
    expected = faces.points if faces.names else faces.boxes if faces.angles is None else faces.angles
    assert iou(faces.boxes, CAT.box[None]).tolist() == [[pytest.approx(1, abs=0.4)]]
    assert np.array_equal(printed[0], expected)


def test_a_fitted_model_keeps_the_terms_but_claims_no_results(model, monkeypatch):
    monkeypatch.setattr("zoo.fitting.tuning.MAX_STEPS", 2)
    card = ModelCard(model.fit([(PERSON.path, zoo.Faces([PERSON.box], [PERSON.points[:1]], ["eye"]))]).card)
    assert (card.data.license, card.data.eval_results) == ("cc-by-nc-4.0", None)
    assert "## Supervision" in card.text
    assert "## Results" not in card.text
    assert 'from_pretrained("dife-all")' not in card.text
