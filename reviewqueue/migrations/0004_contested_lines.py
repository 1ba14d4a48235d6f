from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def mark_contested(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    items = apps.get_model("reviewqueue", "Item").objects.using(alias)
    won_since = apps.get_model("reviewqueue", "Line").objects.filter(
        key=models.OuterRef("line__key"),
        item__gt=models.OuterRef("pk"),
        item__status__in=["affirmed", "denied"],
    )
    items.filter(
        ~models.Exists(won_since),
        kind="adjudication",
        status__in=["abstained", "expired", "withdrawn"],
    ).update(contested_at=models.F("updated_at"))


class Migration(migrations.Migration):
    dependencies = [("reviewqueue", "0003_list_indexes")]
    operations = [
        migrations.AddField(
            model_name="item",
            name="contested_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("contested_at__isnull", False)),
                fields=["tenant", "updated_at", "id"],
                name="item_contested",
            ),
        ),
        migrations.RunPython(mark_contested, migrations.RunPython.noop),
    ]
