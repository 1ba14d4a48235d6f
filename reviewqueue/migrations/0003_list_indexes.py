from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reviewqueue", "0002_search_index"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="item",
            name="item_by_status",
        ),
        migrations.RemoveIndex(
            model_name="item",
            name="item_by_change",
        ),
        migrations.AddIndex(
            model_name="adjudication",
            index=models.Index(
                condition=models.Q(("settled_elsewhere", False), ("verdict", "")),
                fields=["tenant", "id"],
                name="adjudication_open",
            ),
        ),
        migrations.AddIndex(
            model_name="adjudication",
            index=models.Index(
                condition=models.Q(("settled_elsewhere", True)),
                fields=["tenant", "id"],
                name="adjudication_elsewhere",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "kind", "-priority", "id"], name="item_queue_of_a_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "source_kind", "-priority", "id"],
                name="item_queue_of_a_source",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "kind", "priority", "updated_at", "id"],
                name="item_changes",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "kind", "priority", "source_kind", "updated_at", "id"],
                name="item_changes_of_a_source",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "kind", "priority", "producer", "updated_at", "id"],
                name="item_changes_of_a_producer",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("delivery", "applied")),
                fields=["tenant", "producer", "source", "id"],
                name="item_applied",
            ),
        ),
    ]
