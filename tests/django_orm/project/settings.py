import json
import os

DATABASES = {"default": json.loads(os.environ["DJANGO_DATABASE"])}
INSTALLED_APPS = ["django.contrib.postgres", "sqlir.django", "news"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
SECRET_KEY = "only for tests"

if os.path.exists("news/admin.py"):
    INSTALLED_APPS += [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes", "messages", "sessions")]
    MIDDLEWARE = [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ]
    _PROCESSORS = [
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
    _ENGINE = "django.template.backends.django.DjangoTemplates"
    TEMPLATES = [{"BACKEND": _ENGINE, "APP_DIRS": True, "OPTIONS": {"context_processors": _PROCESSORS}}]
    ROOT_URLCONF = "news.urls"
    STATIC_URL = "static/"
