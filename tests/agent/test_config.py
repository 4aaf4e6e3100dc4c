import re

import msgspec
import pytest

from agent import config
from agent.errors import UserError


def load(tmp_path, text):
    path = tmp_path / "dnpwatch.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return config.load(path)


def flat(section, prefix=""):
    for name, value in msgspec.structs.asdict(section).items():
        if isinstance(value, msgspec.Struct):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def test_the_template_explains_every_setting_and_shows_the_true_defaults(tmp_path):
    shown = dict(flat(load(tmp_path, re.sub(r"(?m)^#(?=\w)", "", config.TEMPLATE.read_text()))))
    defaults = dict(flat(config.Config()))
    examples = {key for key, value in defaults.items() if value is None} | {"capture.interfaces", "store.folder"}
    assert {key for key in defaults if shown[key] != defaults[key]} == examples
    assert len(re.findall(r"(?m)^#?\w+ = ", config.TEMPLATE.read_text())) == len(defaults)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[capture]\ninterface = ["eth1"]', "'capture.interface' is not a setting. Did you mean capture.interfaces?"),
        ("[consol]\nport = 1", "'consol' is not a setting. Did you mean console?"),
        ('[syslog]\nhost = "a"', "Did you mean outputs.syslog?"),
        ('[capture]\ntime_zone = "UTC"', "Did you mean site.time_zone?"),
        ("[survey]\nxyzzy = 1", "The settings there are enabled."),
        ("[console]\nport = 70000", "console.port cannot be 70000. Give a whole number from 0 to 65535"),
        ("[store]\nincident_days = 30", "store.incident_days cannot be 30. Give a whole number from 90"),
        ('[survey]\nenabled = "no"', 'survey.enabled cannot be "no". Give true or false'),
        ('[capture]\ninterfaces = "eth1"', 'capture.interfaces cannot be "eth1". Give a list'),
        ('[capture]\ninterfaces = ["a", "a"]', "names an interface twice"),
        ('[outputs.syslog]\ntransport = "ssl"', 'Give one of "udp", "tcp", "tls".'),
        ('[outputs.syslog]\nhost = "siem:514"', "set port beside it"),
        ('[site]\ntime_zone = "chicago"', 'Did you mean "America/Chicago"?'),
        ('[console]\naddress = "gateway"', "console.address cannot be 'gateway'"),
        ('[console]\ncert_file = "a.pem"', "console.cert_file and console.key_file go together"),
        ("[baseline]\nlearning_hours = nan", "baseline.learning_hours cannot be"),
        ("store = 1", "store is a section"),
        ("version = 2\n[future]", "version is 2, and this dnpwatch reads up to 1"),
        ("[site]\nname = North", "not valid TOML: Invalid value (at line 2"),
        pytest.param("a = " + "[" * 5_000, "not valid TOML", id="nested"),
        pytest.param("version = 1".encode("utf-16"), "Save it as UTF-8", id="utf-16"),
        pytest.param("#" * (config.MAX_FILE_BYTES + 1), "over 1 MiB", id="huge"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_a_remedy(tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as refusal:
        load(tmp_path, text)
    assert str(refusal.value).startswith(str(tmp_path / "dnpwatch.toml"))


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    text = config.TEMPLATE.read_text()
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load(tmp_path, text)


def test_a_relative_path_starts_at_the_files_folder(tmp_path):
    loaded = load(tmp_path, '[store]\nfolder = "state"')
    assert loaded.eve_path == tmp_path / "state" / "eve.json"
