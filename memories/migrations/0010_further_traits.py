from django.db import migrations

# As `nlp.traits` reads them, in SQL because it is far quicker.
MARK = r"""
    UPDATE memories_memory SET traits = traits | {bit} WHERE indexed AND content ~* '{pattern}'
"""


class Migration(migrations.Migration):
    dependencies = [("memories", "0009_counts_and_instructions")]

    operations = [
        migrations.RunSQL(MARK.format(bit=bit, pattern=pattern), migrations.RunSQL.noop)
        for bit, pattern in [
            (2048, r"\mprefer|(\M[''’]d|\mwould) rather\M|\mrather than\M"),
            (4096, r"\mi([''’]ll| will)\M"),
        ]
    ]
