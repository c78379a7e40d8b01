"""Every choice is a RUBRIC_ORACLE_* variable; docs/deployment.md lists them."""

import os
import zoneinfo
from functools import cache
from pathlib import Path

import environ
from django.http.request import split_domain_port
from django.utils.functional import lazy

from rubrics_app.engine.errors import InputError

from .addresses import broker_at, database_at, proxies_at, public_address
from .home import open_home, stored_secret

env = environ.Env()
env.prefix = "RUBRIC_ORACLE_"

BASE_DIR = Path(__file__).resolve().parent.parent
# The wheel keeps `templates` and `static` inside this package, and a checkout beside it.
_assets = BASE_DIR / "oracle_site" if (BASE_DIR / "oracle_site/static").is_dir() else BASE_DIR
HOME = open_home()
# Not through `env`, which takes a value that starts with $ for the name of another variable.
SECRET_FROM_ENVIRONMENT = os.environ.get("RUBRIC_ORACLE_SECRET_KEY", "").strip()
# Made when it is first needed, so that a folder which only `run` has used holds no secret.
SECRET_KEY = SECRET_FROM_ENVIRONMENT or lazy(cache(stored_secret), str)(HOME)
DEBUG = env.bool("DEBUG", False)

# The address that people type. With https, a reverse proxy is expected to end TLS.
_public = public_address(env.str("URL", ""))
PUBLIC_URL = _public.geturl()
NAMED_HOSTS = [host.strip() for host in env.list("ALLOWED_HOSTS", default=[])]
NAMED_HOSTS += [split_domain_port(_public.netloc)[0]] if PUBLIC_URL else []
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *NAMED_HOSTS]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
_proxies = env.str("PROXIES", "")
PROXIES = proxies_at(_proxies or "127.0.0.1,::1")
BEHIND_PROXY = _public.scheme == "https" or bool(_proxies)
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These ask for HSTS on subdomains too, which are other people's sites.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

DATABASES = {"default": database_at(env.str("DATABASE_URL", ""), HOME)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

BROKER_URL = broker_at(env.str("BROKER_URL", ""))
CELERY_APP = "oracle_site.celery.app"

# template_partials and django_filters work without being listed, and listing them slows `run`.
INSTALLED_APPS = [
    "oracle_site.accounts",
    "oracle_site.backups",
    "rubrics_app",
    "runs_app",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "oracle_site.middleware.ForwardedHeaders",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "oracle_site.middleware.AppendSlash",
    "oracle_site.middleware.LeaveActionAddress",
    "django_htmx.middleware.HtmxMiddleware",
    "oracle_site.middleware.RequestLimits",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "oracle_site.middleware.LoginRequired",
    "oracle_site.project_choice.ProjectOfRequest",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
]
# Single sign-on. `accounts/provider.py` reads and checks these.
OIDC = {
    name.removeprefix("RUBRIC_ORACLE_OIDC_"): value.strip()
    for name, value in os.environ.items()
    if name.startswith("RUBRIC_ORACLE_OIDC_") and value.strip()
}
if OIDC:
    MIDDLEWARE.append("oracle_site.accounts.identities.LapseRoles")
ROOT_URLCONF = "oracle_site.urls"

_loaders = [
    "django.template.loaders.filesystem.Loader",
    "django.template.loaders.app_directories.Loader",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "loaders": [
                (
                    "template_partials.loader.Loader",
                    [("django.template.loaders.cached.Loader", _loaders)],
                )
            ],
            "libraries": {"partials": "template_partials.templatetags.partials"},
            "builtins": ["template_partials.templatetags.partials"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "oracle_site.forms.FormRenderer"

# Files are served from where they are installed, so there is no collectstatic step.
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("ko", "한국어")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [BASE_DIR / "oracle_site" / "locale"]
TIME_ZONE = env.str("TIME_ZONE", "") or "UTC"
if TIME_ZONE != "UTC" and TIME_ZONE not in zoneinfo.available_timezones():
    raise InputError("RUBRIC_ORACLE_TIME_ZONE must be a name such as Asia/Seoul.")

LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "oracle_site.accounts.roles.ProjectRoles",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "oracle_site.accounts.pages.client_address"
AXES_LOCKOUT_CALLABLE = "oracle_site.accounts.pages.locked_out"
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

CSRF_FAILURE_VIEW = "oracle_site.problems.csrf_failure"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

if not (_megabytes := env.str("MAX_UPLOAD_MB", "") or "2048").isdecimal():
    raise InputError("RUBRIC_ORACLE_MAX_UPLOAD_MB must be a whole number.")
MAX_UPLOAD_BYTES = int(_megabytes) * 2**20
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 100_000  # The form of a rubric with 50 metrics of 50 rules.
DATA_UPLOAD_MAX_NUMBER_FILES = 10

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "oracle_site.api.access.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["oracle_site.api.access.WritePermission"],
    "DEFAULT_PAGINATION_CLASS": "oracle_site.api.responses.NewestFirst",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_RENDERER_CLASSES": ["oracle_site.api.responses.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "oracle_site.api.responses.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "oracle_site.api.responses.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Rubric Oracle",
    "VERSION": "1",
    "DESCRIPTION": (
        "## Calling the API\n"
        "Send a personal token in the header Authorization: Bearer TOKEN. A list comes a page at "
        "a time: follow its next link until that is null. Any call takes ?project=NAME. Without "
        "it, a call works in the project of the id in its address, or else in default.\n\n"
        "Any role may read, and a write needs the role that its page needs. An address without "
        "its last slash gets 308. Bad input gets 400, with `detail` or with messages by field. "
        "Messages, reasons and rationales follow Accept-Language; `cause`, `error` and `note` "
        "are English."
    ),
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "discreet": {
            "class": "logging.Formatter" if DEBUG else "oracle_site.logs.DiscreetFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    # Libraries log whole requests at lower levels.
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "discreet", "level": "WARNING"}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": []}, "django.request": {"level": "ERROR"}},
}
