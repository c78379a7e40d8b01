from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("runs_app", "0025_webhook_changes"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="suggestion",
            name="work",
        ),
    ]
