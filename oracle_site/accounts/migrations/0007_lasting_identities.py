from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0006_identities"),
    ]

    operations = [
        migrations.AddField(
            model_name="identity",
            name="is_connected",
            field=models.BooleanField(default=True, help_text="A password's reset ends it."),
        ),
        migrations.AddField(
            model_name="identity",
            name="mapped",
            field=models.JSONField(
                default=dict, help_text="By project, the role that groups give."
            ),
        ),
    ]
