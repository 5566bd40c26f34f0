"""What users stored with a released version opens, whole, in this one."""

import json
import logging
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import yaml

import evolstm_adapters as evolstm
from evolstm_adapters.simulating.record import read_request
from evolstm_plugin import shipped
from evolstm_plugin.centred.tables import factors_of
from evolstm_plugin.model_file import load_model_file
from tree_sim.models import indels

RELEASED = Path(__file__).with_name("0.1.0")
ARCHITECTURES = ["centred", "seq2seq", "bilstm", "table", "smoothed-table"]


@pytest.fixture
def stored(tmp_path):
    """The files, in a folder that the records' absolute paths lead to."""
    folder = Path(shutil.copytree(RELEASED, tmp_path / "stored"))
    for record in folder.glob("*.yaml"):
        record.write_text(record.read_text().replace("/example", str(folder)))
    return folder


def repeated(record, **settings):
    evolstm.simulate_to_folder(record, out=record.parent / "again", **settings)
    return [yaml.safe_load(path.read_text()) for path in (record, record.parent / "again/run.yaml")]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_model_file_opens_whole(name):
    path = RELEASED / f"{name}.npz"
    model, saved = load_model_file(path), np.load(path)
    header = json.loads(zipfile.ZipFile(path).read("header.json"))
    assert header["format_version"] == 1
    assert header["card"].items() <= model.card.items()
    assert all((model.arrays[key] == saved[key]).all() for key in set(saved) - {"header.json"})


@pytest.mark.parametrize("name", ARCHITECTURES[1:])
def test_whole_passes_give_the_released_bytes(name, stored):
    then, now = repeated(stored / f"{name}.yaml")
    assert then["events"]["substitutions"] > 20
    assert now["outputs"] == then["outputs"]


def test_a_centred_model_mutates_as_it_did(stored):
    """Its sampler draws other random numbers now, so the bytes differ."""
    model, record = load_model_file(stored / "centred.npz"), stored / "centred.yaml"
    assert not (model.regional_variances or model.reads_methylation)
    assert all((factors == 1).all() for factors in factors_of(model.arrays))
    totals = [each.counts.totals for each in evolstm.simulate_many(record, replicates=100)]
    for kind, then in yaml.safe_load(record.read_text())["events"].items():
        now = [each[kind] for each in totals]
        assert abs(then - np.mean(now)) <= 3 * np.std(now)


def test_jc69_gives_the_released_bytes_with_the_released_lengths(stored):
    options = {}
    for name, (shares, mean) in indels._PRIMATE_LENGTHS.items():
        tail = (1 - 1 / (mean - 9)) ** np.arange(91)
        options[name] = [*shares, *(1 - sum(shares)) * tail / tail.sum()]
    then, now = repeated(stored / "jc69.yaml", model_options=options)
    assert now["outputs"] == then["outputs"]


def test_a_record_with_many_settings_runs_with_them_all(stored):
    then, now = repeated(stored / "evolstm.yaml")
    assert then["settings"].items() <= now["settings"].items()
    assert then["settings"]["annotations"] and not now["settings"]["selection"]
    assert now["inputs"].pop("model") != then["inputs"].pop("model")  # it has been retrained
    assert (now["inputs"], now["renamed"]) == (then["inputs"], then["renamed"])
    assert now["outputs"].keys() == then["outputs"].keys()
    assert len(yaml.dump(now["models"][0]).splitlines()) < 8


def test_a_retrained_shipped_model_runs_and_is_mentioned_once(stored, monkeypatch, caplog):
    monkeypatch.setattr(shipped, "primates", shipped.zymoseptoria)
    with caplog.at_level(logging.WARNING, "evolstm"):
        then, now = repeated(stored / "evolstm.yaml")
    assert now["inputs"]["model"] != then["inputs"]["model"]
    (said,) = [message for message in caplog.messages if "0.1.0" in message]
    assert "evolstm has changed" in said
    assert "bytes will differ" in said


@pytest.mark.parametrize(
    ("record", "changed"), [("centred", "the model changed"), ("evolstm", "clade-models changed")]
)
def test_a_users_own_changed_model_stops_the_run(stored, record, changed):
    shutil.copy(stored / "table.npz", stored / "centred.npz")
    with pytest.raises(evolstm.InputError, match=changed):
        repeated(stored / f"{record}.yaml")


def test_whole_lengths_in_a_record_are_taken_as_meant(stored):
    assert read_request(stored / "jc69.yaml", {}).settings.scale == 1
