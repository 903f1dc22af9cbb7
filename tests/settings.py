"""The served settings, with a scratch home and none of the operator's database or model."""

import atexit
import gc
import os
import shutil
import tempfile

gc.set_threshold(50_000)  # at the default of 700, a fifth of importing and migrating goes to collecting

for name in [name for name in os.environ if name.startswith(("RECOLLECT_", "OPENAI_", "DATABASE_URL", "REDIS_URL"))]:
    if name != "RECOLLECT_CACHE":
        del os.environ[name]
os.environ["RECOLLECT_HOME"] = tempfile.mkdtemp(prefix="recollect-tests-")
atexit.register(shutil.rmtree, os.environ["RECOLLECT_HOME"], ignore_errors=True)

from memproject.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
ENCODER_IS_FIXED = True  # so that it is known without a database
