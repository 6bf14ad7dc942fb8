"""What secrets look like: vendors' keys, and the names of the files that hold them."""

import re

#: Each key's fixed opening, and a pattern for the rest. A text is searched for the opening first.
VENDOR_KEYS = {
    # AWS, Google, Azure, Alibaba and DigitalOcean.
    "AKIA": r"[A-Z2-7\d]{16}\b",
    "ASIA": r"[A-Z2-7\d]{16}\b",
    "ABSK": r"[A-Za-z\d+/]{100,}=*",
    "AIza": r"[\w-]{35}",
    "ya29.": r"[\w.-]{30,}",
    "GOCSPX-": r"[\w-]{28}",
    "1//0": r"[\w-]{40,}",
    "LTAI": r"[A-Za-z\d]{17,21}\b",
    "do": r"[opr]_v1_[a-f\d]{64}",
    # Code hosts and package registries.
    "gh": r"[pousr]_[A-Za-z\d]{30,}",
    "github_pat_": r"\w{50,}",
    "gl": r"(?:pat|rt|dt|ptt|cbt|soat|agent)-[\w.-]{20,}|(?:sa|c)_[\w+/=]{32,}",
    "ATATT": r"[\w=-]{100,}",
    "ATBB": r"[A-Za-z\d]{32}",
    "npm_": r"[A-Za-z\d]{36}",
    "pypi-Ag": r"[\w-]{50,}",
    "rubygems_": r"[a-f\d]{48}",
    "dckr_pat_": r"[\w-]{27,}",
    # Models' providers. OpenAI, Anthropic, DeepSeek and OpenRouter share the first.
    "sk-": r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{20}|(?:ant|proj)-)[\w-]{20,}",
    "hf_": r"[A-Za-z\d]{34,}",
    "gsk_": r"[A-Za-z\d]{40,}",
    "xai-": r"[A-Za-z\d]{60,}",
    "pplx-": r"[A-Za-z\d]{40,}",
    "r8_": r"[A-Za-z\d]{37}",
    "lsv2_": r"\w{35,}",
    "nvapi-": r"[\w-]{60,}",
    "tvly-": r"[\w-]{30,}",
    # Payments.
    "sk_": r"(?:live|test)_[A-Za-z\d]{16,}",
    "rk_": r"(?:live|test)_[A-Za-z\d]{16,}",
    "whsec_": r"[A-Za-z\d+/=]{24,}",
    "sq0": r"(?:atp|csp)-[\w-]{22,}",
    "shp": r"(?:at|ca|pa|ss)_[a-fA-F\d]{32}",
    # Chat and mail. A webhook's address is its secret.
    "xox": r"[abeoprs][-.][\w.-]{18,}",
    "xapp-": r"\d-[\w-]{20,}",
    "hooks.slack.com/": r"\w+/[\w/]{30,}",
    "discord.com/api/webhooks/": r"\d+/[\w-]{50,}",
    "SG.": r"[\w-]{20,}\.[\w-]{30,}",
    "xkeysib-": r"[\w-]{70,}",
    # Other services.
    "dapi": r"[a-f\d]{32}",
    "hvs.": r"[\w-]{24,}",
    "dp.": r"(?:pt|st|sa|ct)\.[\w.-]{40,}",
    "lin_api_": r"[A-Za-z\d]{40}",
    "ntn_": r"[A-Za-z\d]{40,}",
    "sbp_": r"[a-f\d]{40}",
    "sntry": r"[su]_[\w+/=]{40,}",
    "PMAK-": r"[a-f\d-]{59}",
    "NRAK-": r"[A-Z\d]{27}",
    "figd_": r"[\w-]{40,}",
    "tskey-": r"[\w-]{25,}",
    # A signed JSON Web Token.
    "eyJ": r"[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
}

#: The name of a file that exists to hold secrets. An example of one holds none.
SECRET_FILE = re.compile(
    r"(?i)(?!.*\.(?:example|sample|template|dist)\b)(?:"
    r".*\.(?:env|tfvars|tfvars\.json|tfstate|tfstate\.backup|p12|pfx|jks|keystore|kdbx|ppk|ovpn"
    r"|kubeconfig|secrets?)|env\.(?:local|dev\w*|prod\w*|staging)|kubeconfig|_?netrc|htpasswd"
    r"|(?:.*[-_.])?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|csv|cfg|properties))?"
    r"|client_secret.*\.json|service[-_]?account.*\.json|master\.key|passwords?\.(?:txt|csv))"
)
