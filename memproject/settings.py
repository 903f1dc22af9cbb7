"""Django settings. What an operator may change comes from the environment; docs/settings.md lists it."""

import os
from operator import methodcaller
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from memproject import instance

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside this package; a clone has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent

RECOLLECT_HOME = instance.home()
RECOLLECT_CACHE = instance.cache()
RECOLLECT_URL = instance.web_url("RECOLLECT_URL", "https://recollect.example.org")
RECOLLECT_ENCODER = os.environ.get("RECOLLECT_ENCODER") or "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_IS_FIXED = bool(os.environ.get("RECOLLECT_ENCODER"))  # otherwise `reindex --encoder` may choose another
RECOLLECT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
RECOLLECT_MODEL = os.environ.get("RECOLLECT_MODEL", "")
RECOLLECT_FALLBACK_MODEL = os.environ.get("RECOLLECT_FALLBACK_MODEL", "")
RECOLLECT_MODEL_TIMEOUT = instance.seconds("RECOLLECT_MODEL_TIMEOUT", 60)
RECOLLECT_CONTEXT_WINDOW = instance.tokens("RECOLLECT_CONTEXT_WINDOW", 0)  # 0: ask the model's server
RECOLLECT_BACKGROUND_TOKENS = instance.tokens("RECOLLECT_BACKGROUND_TOKENS", 200_000)  # a day
RECOLLECT_GATE = instance.choice("RECOLLECT_GATE", ["router", "triggers", "cues", "model"])
RECOLLECT_RERANK = instance.choice("RECOLLECT_RERANK", ["off", "model"])
RECOLLECT_IDLE = instance.seconds("RECOLLECT_IDLE", 600)
OPENAI_BASE_URL = instance.web_url("OPENAI_BASE_URL", "http://localhost:11434/v1")
OPENAI_API_KEY = os.environ.get("OPENAI_API_KEY", "")
RECOLLECT_TOOL_ENCODER = os.environ.get("RECOLLECT_TOOL_ENCODER") or "sentence-transformers/all-MiniLM-L6-v2"
RECOLLECT_TOOL_TIMEOUT = instance.seconds("RECOLLECT_TOOL_TIMEOUT", 30)
RECOLLECT_IMAGE_URL = instance.web_url("RECOLLECT_IMAGE_URL", "https://api.openai.com/v1")
RECOLLECT_IMAGE_KEY = os.environ.get("RECOLLECT_IMAGE_KEY", "")
RECOLLECT_IMAGE_MODELS = instance.listed("RECOLLECT_IMAGE_MODELS")
RECOLLECT_SEARXNG_URL = instance.web_url("RECOLLECT_SEARXNG_URL", "http://localhost:8080")
RECOLLECT_JUDGE_MODEL = os.environ.get("RECOLLECT_JUDGE_MODEL", "")
RECOLLECT_TRACE_DAYS = instance.amount("RECOLLECT_TRACE_DAYS", 365, "days")
RECOLLECT_METRICS_TOKEN = os.environ.get("RECOLLECT_METRICS_TOKEN", "").strip()
POLICY_PROVIDER = "evaluation.experiments.assignment.provide"  # named here, so that routing never imports evaluation

DEBUG = False
SECRET_KEY = instance.secret_key()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *instance.listed("RECOLLECT_ALLOWED_HOSTS")]
if RECOLLECT_URL:
    _public = urlsplit(RECOLLECT_URL)
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _public.scheme == "https"
    if _public.scheme == "https":
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_HSTS_SECONDS = 365 * 86_400
        # The proxy redirects to HTTPS: doing it here would loop behind a proxy that omits that header.
        # `includeSubDomains` and preloading would affect other sites on the same domain.
        # OAuth clients may redirect to http only on loopback, which the library's check cannot tell.
        SILENCED_SYSTEM_CHECKS = ["security.W008", "security.W005", "security.W021", "oauth2_provider.W008"]

_database: dict[str, Any] = {
    "ENGINE": "django.db.backends.postgresql",
    "NAME": instance.DATABASE_NAME,
    "USER": instance.DATABASE_USER,
    "HOST": str(instance.socket_folder()),
    "PORT": 5432,
}
if instance.database_url():
    _database = dict(dj_database_url.parse(instance.database_url()))
_database["CONN_HEALTH_CHECKS"] = True
# Without these, a connection to a host that has vanished would wait for hours.
_NETWORK = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
_database["OPTIONS"] = _NETWORK | {"tcp_user_timeout": 60_000} | _database.get("OPTIONS", {})
_database["OPTIONS"]["pool"] = {"min_size": 1, "max_size": 20, "timeout": 20, "max_idle": 30}  # see core.executors
# The pool's reconnect delay would keep doubling for five minutes. This restarts it every four seconds.
_database["OPTIONS"]["pool"] |= {"reconnect_timeout": 4, "reconnect_failed": methodcaller("check")}
DATABASES = {"default": _database}
REDIS_URL = instance.redis_url()
if REDIS_URL:
    CACHES = {"default": {"BACKEND": "core.redis.cache.SharedCache"}}
PROCRASTINATE_ON_APP_READY = "core.jobs.configure"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "procrastinate.contrib.django",
    "corsheaders",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "oauth2_provider",
    "accounts",
    "inference",
    "memories",
    "transfer",
    "kos",
    "kos.wiki",
    "kos.folders",
    "kos.work",
    "kos.images",
    "kos.tools",
    "kos.effects",
    "routing",
    "chat",
    "curation",
    "benchmarks",
    "evaluation",
    "evaluation.labels",
    "evaluation.experiments",
    "evaluation.dashboard",
    "memproject",
]
MIDDLEWARE = [
    "memproject.monitoring.requests.note_route",
    "corsheaders.middleware.CorsMiddleware",
    "memproject.middleware.content_security_policy",
    "django.middleware.security.SecurityMiddleware",
    "memproject.submissions.submit_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "memproject.middleware.AdminBadInput",
    # Last and synchronous, so those before it share one thread. Hopping threads for each costs 2 ms a request.
    "memproject.middleware.admin_time_zone",
]
# Any site's page may send a bearer key. Credentials are never allowed, so none can use a login, or try passwords.
CORS_ALLOW_ALL_ORIGINS = True
CORS_URLS_REGEX = r"/(?:v1|api/v1|api/v0\.2)/(?!auth/log)"
CORS_ALLOW_HEADERS = ["authorization", "*"]  # the wildcard does not cover it
CORS_EXPOSE_HEADERS = ["Content-Disposition", "Retry-After", "WWW-Authenticate", "X-Should-Retry"]
ROOT_URLCONF = "memproject.urls"
ASGI_APPLICATION = "memproject.asgi.application"
APPEND_SLASH = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * 1024 * 1024
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]

AUTH_USER_MODEL = "accounts.User"
# What `adduser --staff` grants. None of these shows users' text, or sets an address that the server calls.
STAFF_PERMISSIONS = [
    *(f"{action}_{model}" for action in ("view", "add", "change") for model in ("experiment", "arm", "domain")),
    *("view_run", "add_run", "view_tool", "change_tool"),
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
# Browsers share cookies between ports, so the default names would clash with other Django sites on localhost.
SESSION_COOKIE_NAME = "recollect_session"
TIME_ZONE = "UTC"
USE_I18N = False

OAUTH2_PROVIDER_APPLICATION_MODEL = "oauth2_provider.Application"
OAUTH2_PROVIDER = {
    "OAUTH2_SERVER_CLASS": "oauthlib.oauth2.WebApplicationServer",  # which has only these two grants
    "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code", "refresh_token"],
    "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": ["none", "client_secret_post", "client_secret_basic"],
    "OAUTH2_VALIDATOR_CLASS": "accounts.oauth.validator.Validator",
    "OAUTH2_PROTECTED_RESOURCE_NAME": "Recollect",
    "OIDC_ISS_ENDPOINT": RECOLLECT_URL,  # the issuer, also without OpenID Connect
    "SCOPES": {"read": "Search and read", "write": "Save, change and forget"},
    "DCR_ENABLED": True,
    "ALLOW_LOCALHOST_LOOPBACK": True,  # a desktop app listens on another port each time
    "ACCESS_TOKEN_GENERATOR": "accounts.oauth.tokens.generate",
    "AUTHORIZATION_CODE_EXPIRE_SECONDS": 300,
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 86_400,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,  # only hashes
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "accounts.authentication.KeyAuthentication",
        "accounts.authentication.LoginAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["core.api.parsers.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.Schema",
    "EXCEPTION_HANDLER": "core.api.errors.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Recollect",
    "DESCRIPTION": "A self-hosted assistant that remembers, and answers with sources.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {
        "StoredRoleEnum": "memories.api.serializers.STORED_ROLES",
        "TypeEnum": "memories.models.MemoryType.values",
        "ToolTypeEnum": ["function"],
    },
    "SCHEMA_PATH_PREFIX": r"(/api)?/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}
_SHADES = "50 100 200 300 400 500 600 700 800 900 950".split()
_TEALS = "#f0fdfa #ccfbf1 #99f6e4 #5eead4 #2dd4bf #14b8a6 #0f766e #115e59 #134e4a #0b3d3a #042f2e".split()
UNFOLD = {
    "SITE_TITLE": "Recollect",
    "SITE_HEADER": "Recollect",
    "SITE_ICON": "/static/icon.svg",
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/icon.svg"}],
    "COLORS": {"primary": dict(zip(_SHADES, _TEALS, strict=True))},
    "STYLES": ["/static/curation/admin.css"],
    "SIDEBAR": {"navigation": "curation.admin.navigation.sidebar"},
    "DASHBOARD_CALLBACK": "curation.admin.navigation.overview",
    "SHOW_HISTORY": False,  # the audit log has it
}

_log = instance.choice("RECOLLECT_LOG", ["problems", "requests", "verbatim"])
_log_is_json = instance.choice("RECOLLECT_LOG_FORMAT", ["plain", "json"]) == "json"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "own": {"()": "memproject.monitoring.logs.Formatter", "as_json": _log_is_json, "verbatim": _log == "verbatim"}
    },
    "handlers": {"console": {"class": "memproject.monitoring.logs.Handler", "formatter": "own"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},  # the response says what to do
        "memproject.monitoring.requests": {"level": "INFO" if _log == "requests" else "WARNING"},
    },
}
