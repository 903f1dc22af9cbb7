from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Permission
from django.core.management.base import BaseCommand
from django.db import transaction

from accounts.keys import create_key
from accounts.login_links import password_link
from accounts.models import User


class Command(BaseCommand):
    help = "Create a user. The last line of the output is their API key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--staff", action="store_true", help="let them into the admin")
        parser.add_argument("--timezone", default="UTC", metavar="ZONE", help="such as Europe/Berlin (default: UTC)")

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        user = User(username=options["name"], is_staff=options["staff"], timezone=options["timezone"])
        user.set_unusable_password()
        user.full_clean()
        user.save()
        if user.is_staff:
            user.user_permissions.set(Permission.objects.filter(codename__in=settings.STAFF_PERMISSIONS))
        _, secret = create_key(user=user, name="First key")
        self.stdout.write(f"Created {user}. To use the browser, they choose a password at this one-time link:")
        self.stdout.write(f"  {password_link(user)}")
        self.stdout.write("Their API key, shown only now:")
        self.stdout.write(secret)
