"""`pack` masks secrets, and nothing else. Keys are made here, so that no scanner finds any."""

import base64
import json
import random
import string

import pytest

from ..condense_samples import noise

MASK = "[secret removed]"


def made_up(size, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(size).choices(letters, k=size))


CLOUD_KEY = "AK" + "IA" + made_up(16, string.ascii_uppercase + "234567")
GITHUB = "gh" + "p_" + made_up(36)
RANDOM, HEX, WORD = made_up(40), made_up(32, "0123456789abcdef"), "hunter" + "two"
PEM_LINES = "\n".join(made_up(size) for size in (64, 63, 22))
PEM = "-----{} RSA " + "PRIVATE KEY-----"
JWT = ".".join(["ey" + "J" + made_up(17), "ey" + "J" + made_up(30), made_up(43)])
SECRETS = [
    ("settings.py", 'ID = "{}"', CLOUD_KEY),
    ("settings.py", 'AWS_SECRET_ACCESS_KEY = "{}"', RANDOM + "/+a"),
    (
        "settings.py",
        "SECRET_KEY = '{}'",
        "django-insecure-" + made_up(40, "abcxyz0189!@#$%^&*(-_=+)"),
    ),
    ("settings.py", 'smtp_password = "{}"', WORD),
    ("settings.py", 'password: str = "{}"', "p@ssw" + "0rd!"),
    ("settings.py", 'connect(user="ann", passwd="{}")', WORD),
    ("settings.py", 'os.getenv("DB_PASSWORD", "{}")', WORD),
    ("settings.py", 'os.environ["API_KEY"] = "{}"', HEX),
    ("client.js", 'const client = new Client({{ apiKey: "{}" }});', HEX),
    ("client.rb", ":auth_token => '{}',", HEX),
    ("config.yaml", "  token: {}", GITHUB),
    ("config.yaml", "  token: {}", HEX),
    ("config.yaml", "  password: {}", WORD),
    ("config.yaml", "- name: DB_PASSWORD\n  value: {}", WORD),
    ("mail.ini", "smtp_password = {}", WORD),
    ("mail.ini", "smtp_password = {}\r", "Tr0ub4dor&3"),
    ("app.json", '{{"client_secret": "{}"}}', made_up(24)),
    ("app.json", '{{"body": "{{\\"password\\": \\"{}\\"}}"}}', WORD),
    ("pom.xml", "<password>{}</password>", WORD),
    ("db.txt", "postgres://ann:{}@db.example.com/fares", WORD),
    ("db.txt", "redis://:{}@cache:6379", "a@b" + made_up(9)),
    ("db.txt", "Server=db;User Id=ann;Password={};", WORD),
    ("notes.md", "Send `Authorization: Bearer {}`.", RANDOM),
    ("notes.md", "Authorization: Basic {}", base64.b64encode(f"ann:{WORD}".encode()).decode()),
    ("notes.md", "The password is {} for now.", made_up(13)),
    ("notes.md", "My session was {} today.", JWT),
    ("notes.md", "Try {} there.", "sk" + "-proj-" + made_up(60)),
    ("notes.md", "Try {} there.", "sk" + "-ant-api03-" + made_up(90)),
    ("notes.md", "Post to https://{}", "hooks.slack" + ".com/services/T0123/B0456/" + made_up(24)),
    ("run.sh", "export DEPLOY_TOKEN={}", RANDOM),
    ("run.sh", "mysql --password {}", WORD),
    ("run.sh", "curl -u ann:{} https://example.com", WORD),
    ("key.txt", f"{PEM.format('BEGIN')}\n{{}}\n{PEM.format('END')}", PEM_LINES),
]
NO_SECRETS = [
    'password = os.environ["X"]',
    "password = form.cleaned_data.password",
    'password = getpass("Your password: ")',
    "def log_in(password: str, token: Token = None): ...",
    "max_tokens = 4096",
    'commit = "1f7943f0c2b5e8d9a4c6b7e1f2a3d4c5b6a7e8f9"',
    'id = "123e4567-e89b-12d3-a456-426614174000"',
    'key = "user_id"',
    'token = "<|endoftext|>"',
    'PASSWORD_FIELD = "password"',
    'password = "${DB_PASSWORD}"',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'api_key = "your-api-key-here"',
    'url = "postgres://user:password@localhost/db"',
    'url = f"https://{user}:{word}@host"',
    'headers = {"Authorization": f"Bearer {token}"}',
    'fields = ["username", "password", "email"]',
    "# The password is required, and basic authentication is used.",
    'name = "sk-learn-compatible-estimators"',
    f'HEADER = "{PEM.format("BEGIN")}"',
]


@pytest.mark.parametrize(("name", "line", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_a_secret_is_masked_and_reported(tok, name, line, secret):
    text = f"before\n{line.format(secret)}\nafter\n"
    packed = tok.pack({name: text}, 999)
    assert f"before\n{line.format(MASK + chr(10) * secret.count(chr(10)))}\nafter\n" in packed.text
    assert packed.masked == {name: 1}
    assert packed.spans == {name: ((0, len(text)),)}
    assert text in tok.pack({name: text}, 999, mask_secrets=False).text


@pytest.mark.parametrize("line", NO_SECRETS)
@pytest.mark.parametrize("name", ["a.py", "a.md"])
def test_what_is_no_secret_is_untouched(tok, name, line):
    packed = tok.pack({name: line + "\n"}, 999)
    assert line in packed.text
    assert packed.masked == {}


def test_no_cut_shows_a_part_of_a_secret_and_score_sees_none(tok):
    token, seen = "gh" + "p_" + made_up(900), []
    files = {"a.txt": noise("{} {} ", 30) + f"{token} " + noise("{} {} ", 400)}

    def score(passages):
        seen.extend(passages)
        return [MASK in passage for passage in passages]

    shown = [tok.pack(files, budget, score=score).text for budget in range(120, 400, 13)]
    assert sum(MASK in text for text in shown) > 9
    everything = " ".join(shown + seen)
    assert [at for at in range(4, 890) if token[at : at + 9] in everything] == []


def test_spans_and_line_numbers_are_those_of_the_original(tok):
    key = f"{PEM.format('BEGIN')}\n{PEM_LINES}\n{PEM.format('END')}\n"
    text = key + noise("Row {} has {} seats.\n", 4000) + f"Zanzibar needs {GITHUB} today.\n"
    packed = tok.pack({"a.txt": text}, 300, query="Zanzibar")
    start, end = packed.spans["a.txt"][-1]
    assert start > len(key)
    assert text[start:end].replace(GITHUB, MASK) in packed.text
    assert end == len(text)
    assert f"then line {text.count(chr(10), 0, start) + 1}]" in packed.text


def test_files_that_exist_to_hold_secrets_are_skipped_unless_they_are_named(tok, tmp_path):
    private = ["prod.env", "credentials", "terraform.tfvars", "a.tfstate", "secrets.yaml"]
    ordinary = ["credentials.py", "env.py", "prod.env.example", "secrets.md"]
    for name in private + ordinary:
        (tmp_path / name).write_text(f"DB_PASSWORD='{WORD}'\n")
    packed = tok.pack(tmp_path, 999)
    assert ([*packed.spans], [*packed.skipped]) == (ordinary, sorted(private))
    assert tok.pack(tmp_path / "prod.env", 999).masked == {"prod.env": 1}


def test_the_command_says_what_it_masked(cli, tmp_path):
    (tmp_path / "a.py").write_text(f'KEYS = "{CLOUD_KEY}", "{GITHUB}"\n')
    done = cli("pack", "a.py", "-n", 99)
    assert done.out.count(MASK) == 2
    assert "a.py: masked 2 secrets" in done.err
    assert json.loads(cli("pack", "a.py", "-n", 99, "--json").out)["masked"] == {"a.py": 2}
    assert GITHUB in cli("pack", "a.py", "-n", 99, "--no-mask-secrets").out


def test_nothing_but_pack_masks(tok):
    files = {"a.py": f'KEY = "{GITHUB}"\n' + "x = 1\n" * 999, "b.py": "y = 2\n" * 999}
    assert GITHUB in str(tok.fit({"files": files}, 900, query="KEY").value)
