import pytest

from agent.errors import UserError
from trainer.federation.site_config import read_site_config

FILE = 'kit = "kit"\n[[gateway]]\nurl = "https://gw.example:8420"\ntoken = "secret"\ncertificate = "gw.crt"\n'


def test_paths_are_relative_to_the_file_and_only_the_flow_model_federates_by_default(tmp_path):
    (tmp_path / "site.toml").write_text("\ufeff" + FILE, newline="\r\n")
    config = read_site_config(tmp_path / "site.toml")
    assert (config.kit, config.gateway[0].certificate) == (tmp_path / "kit", tmp_path / "gw.crt")
    assert config.tasks == {"flow"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.replace("https", "http"), "https://"),
        (FILE.replace("8420", "port"), "gateway"),
        (FILE.replace("token", "tokn"), "tokn"),
        (FILE.replace("secret", "se cret"), "token"),
        (FILE.replace('"kit"', "1"), "kit"),
        (FILE + FILE.partition("\n")[2], "same url"),
        ('tasks = ["flows"]\n' + FILE, "flows"),
        ("version = 2\n" + FILE, "Upgrade"),
        ('kit = "kit"', "gateway"),
    ],
)
def test_a_mistake_is_named_and_the_token_never_shown(tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(UserError) as raised:
        read_site_config(tmp_path / "site.toml")
    message = str(raised.value).removeprefix(str(tmp_path))
    assert cause in message
    assert "cret" not in message
