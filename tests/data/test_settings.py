import inspect

import pytest

import relmine
from relmine import RelmineError
from relmine.cli import app
from relmine.data.settings import Settings, get_stage_fields
from relmine.data.settings.inputs import InputSettings
from relmine.storage.settings_file import load_settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[relations.a]\nsymetric = true", 'relations.a: unknown setting "symetric".*"symmetric"'),
        ("block_name = []", 'Did you mean "block_names"'),
        ("[relations.a]\nsymmetric = 'yes'", "relations.a.symmetric: Input should be"),
        ("[relations.a]\nfrom = ['b']\npath = 'c'", "only one of from, path and sparql"),
        ("[train]\nlearning_rat = 1", 'train: unknown setting "learning_rat".*"learning_rate"'),
        ("[train]\nlearning_rate = -1", "train.learning_rate: .* greater than 0, not -1"),
        ("[train]\nlearning_rate = nan", "train.learning_rate: .* finite number"),
        ("[train]\nbatch_size = '8'", "train.batch_size: .* valid integer, not '8'"),
        ("[train]\ndevice = 'gpu'", 'train.device: expected cpu, cuda, cuda:N or mps, not "gpu"'),
        ("[import]\nwindows = 2", 'import: unknown setting "windows"'),
        ("[relations\n", "not valid TOML.*line 1"),
    ],
)
def test_error_names_the_invalid_setting(write, text, message):
    with pytest.raises(RelmineError, match=message):
        load_settings(write("s.toml", text))


STAGES = sorted(Settings.model_fields.keys() - InputSettings.model_fields.keys())


def test_keyword_overrides_the_file_and_none_does_not(write):
    settings = load_settings(write("s.toml", "[train]\nseed = 3\nepochs = 2\n[align]\nseed = 4"))
    settings = settings.override(["align", "train"], {"seed": None, "epochs": 1, "window": 2})
    assert settings.train.get_explicit_values() == {"seed": 3, "epochs": 1}
    assert settings.align.get_explicit_values() == {"seed": 4, "window": 2}
    assert settings.source == "s.toml"


def test_dict_is_read_like_a_file():
    assert load_settings({"train": {"seed": 3}, "import": {"window": 2}}).import_bags.window == 2
    with pytest.raises(RelmineError, match='settings: train: unknown setting "lr"'):
        load_settings({"train": {"lr": 1}})


def test_record_omits_addresses_and_worker_counts():
    settings = Settings(align={"scheduler": "tcp://host:1", "work": "s3://b", "workers": 2})
    assert settings.align.dump_record().keys().isdisjoint({"scheduler", "work", "workers"})


@pytest.mark.parametrize("stage", STAGES)
def test_every_setting_is_a_keyword_and_an_option_with_help(stage):
    keywords = inspect.signature(getattr(relmine, stage)).parameters
    for name, field in get_stage_fields(stage).items():
        assert field.description, name
        assert name in keywords
        assert name in inspect.signature(getattr(app, stage)).parameters
