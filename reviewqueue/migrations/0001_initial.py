import datetime
import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import reviewqueue.models.fields
import reviewqueue.models.search


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("case", "Case"), ("adjudication", "Adjudication")], max_length=12
                    ),
                ),
                ("public_id", models.CharField(max_length=200, verbose_name="id")),
                ("producer", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("released", "Released"),
                            ("rejected", "Rejected"),
                            ("retry_requested", "Retry requested"),
                            ("affirmed", "Challenger won"),
                            ("denied", "Incumbent kept"),
                            ("abstained", "Abstained"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                            ("settled_elsewhere", "Settled elsewhere"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(0, "Low"), (1, "Medium"), (2, "High"), (3, "Critical")], default=1
                    ),
                ),
                ("version", models.IntegerField(default=1)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("erased_at", models.DateTimeField(blank=True, null=True)),
                ("held", models.BooleanField(default=False)),
                ("leased_until", models.DateTimeField(blank=True, null=True)),
                ("escalated", models.BooleanField(default=False)),
                ("disputed", models.BooleanField(default=False)),
                ("request_id", models.CharField(blank=True, max_length=200)),
                ("retry_of", models.CharField(blank=True, max_length=200)),
                ("source_kind", models.CharField(blank=True, max_length=200)),
                ("reason", models.TextField(blank=True)),
                (
                    "evidence_refs",
                    reviewqueue.models.fields.ExactJSONField(blank=True, default=list),
                ),
                ("hook", models.CharField(blank=True, max_length=200)),
                ("policy_decision", models.CharField(blank=True, max_length=200)),
                ("threshold", models.FloatField(blank=True, null=True)),
                ("score", models.FloatField(blank=True, null=True)),
                ("salt", models.CharField(blank=True, max_length=32)),
                ("digest", models.CharField(max_length=64)),
                ("indexed", models.BooleanField(default=False)),
                ("release_id", models.CharField(blank=True, max_length=200)),
                ("source", models.CharField(blank=True, max_length=200)),
                (
                    "delivery",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("waiting", "Waiting for the engine"),
                            ("applied", "Applied"),
                            ("failed", "Failed"),
                        ],
                        max_length=7,
                    ),
                ),
                (
                    "delivery_cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "settled_elsewhere",
                                "The engine had already been given another outcome.",
                            ),
                            ("belief_differs", "The engine does not believe the chosen value."),
                            (
                                "unanswerable",
                                "The engine lists the conflict but will not take a verdict.",
                            ),
                            (
                                "refused",
                                "The engine answered with an error; the bridge's log has it.",
                            ),
                            (
                                "text_changed",
                                "The engine's text is no longer the text that was reviewed.",
                            ),
                            (
                                "approval_lost",
                                "The engine lost this approval, and may have released the text.",
                            ),
                            ("missing", "The engine no longer has this item."),
                        ],
                        max_length=20,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Bridge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("producer", models.CharField(max_length=200)),
                ("name", models.CharField(max_length=200)),
                ("engine", models.CharField(blank=True, max_length=200)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="CacheEntry",
            fields=[
                ("cache_key", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                ("expires", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("job", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
                ("key_fingerprint", models.CharField(max_length=16)),
            ],
        ),
        migrations.CreateModel(
            name="PendingScrub",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rewritten", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Tenant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        error_messages={"unique": "Another tenant has this one."}, unique=True
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]",
                                "Use one line of plain text.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                (
                    "public_id",
                    models.CharField(
                        error_messages={"unique": "Another tenant has this id."},
                        max_length=200,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]",
                                "Use one line of plain text.",
                                inverse_match=True,
                            )
                        ],
                        verbose_name="tenant id",
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "ttl",
                    models.DurationField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(seconds=1), "Give at least 1s."
                            )
                        ],
                    ),
                ),
                (
                    "undo_window",
                    models.DurationField(
                        default=datetime.timedelta(seconds=5),
                        validators=[
                            django.core.validators.MaxValueValidator(
                                datetime.timedelta(seconds=300), "Give at most 5m."
                            )
                        ],
                    ),
                ),
                (
                    "retention",
                    models.DurationField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(
                                datetime.timedelta(days=1), "Give at least 1d."
                            )
                        ],
                    ),
                ),
                (
                    "reason_presets",
                    reviewqueue.models.fields.ExactJSONField(blank=True, default=list),
                ),
                ("reason_required", models.BooleanField(default=False)),
                ("auditors_read_notes", models.BooleanField(default=False)),
                ("totp_required", models.BooleanField(default=False)),
                ("paused", models.BooleanField(default=False)),
                ("has_webhooks", models.BooleanField(default=False)),
                ("approvals", reviewqueue.models.fields.ExactJSONField(blank=True, default=dict)),
                (
                    "response_targets",
                    reviewqueue.models.fields.ExactJSONField(blank=True, default=dict),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SetUpLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        db_column="rowid",
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="reviewqueue.item",
                    ),
                ),
                ("terms", reviewqueue.models.search.TermsField()),
            ],
            options={
                "managed": False,
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="reviewqueue.item",
                    ),
                ),
                ("candidate_text", models.TextField()),
                ("edited_text", models.TextField(blank=True)),
                ("context", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("metadata", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("safety_event", reviewqueue.models.fields.ExactJSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="AuditedAdjudication",
            fields=[],
            options={
                "verbose_name": "adjudication",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("reviewqueue.item",),
        ),
        migrations.CreateModel(
            name="AuditedCase",
            fields=[],
            options={
                "verbose_name": "case",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("reviewqueue.item",),
        ),
        migrations.AddField(
            model_name="item",
            name="assignee",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="leased_to",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="bridge",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="reviewqueue.bridge",
            ),
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sequence", models.BigIntegerField()),
                (
                    "at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                ("is_event", models.BooleanField(default=False)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("approve", "approved"),
                            ("reject", "rejected"),
                            ("request_retry", "requested a retry"),
                            ("release", "released"),
                            ("challenger", "chose the challenger"),
                            ("incumbent", "kept the incumbent"),
                            ("abstain", "abstained"),
                            ("expire", "marked it expired"),
                            ("withdraw", "withdrew"),
                            ("edit", "edited"),
                            ("vote", "voted"),
                            ("settle_elsewhere", "reported it settled in the engine"),
                            ("release_elsewhere", "reported it released by the program"),
                            ("tenant_created", "created the tenant"),
                            ("policy_changed", "changed the policy"),
                            ("paused", "paused the tenant"),
                            ("resumed", "resumed the tenant"),
                            ("member_invited", "invited a member"),
                            ("invitation_revoked", "revoked an invitation"),
                            ("member_added", "added a member"),
                            ("role_changed", "changed a role"),
                            ("member_removed", "removed a member"),
                            ("sign_in_reset", "reset a member's sign-in"),
                            ("token_created", "created a token"),
                            ("token_revoked", "revoked a token"),
                            ("webhook_added", "added a webhook"),
                            ("webhook_changed", "changed a webhook"),
                            ("webhook_removed", "removed a webhook"),
                            ("secret_rotated", "rotated a webhook's secret"),
                            ("assigned", "assigned it"),
                            ("escalated", "escalated it"),
                            ("redelivered", "sent it to the engine again"),
                            ("viewed", "viewed the text"),
                            ("read", "read the text through the API"),
                            ("exported", "exported"),
                            ("erased", "erased the content"),
                        ],
                        max_length=20,
                    ),
                ),
                ("actor", models.CharField(max_length=200)),
                (
                    "actor_type",
                    models.CharField(
                        choices=[
                            ("person", "Signed-in person"),
                            ("token", "Asserted by a token"),
                            ("system", "System"),
                            ("imported", "Imported"),
                        ],
                        max_length=8,
                    ),
                ),
                ("via", models.CharField(blank=True, max_length=200, verbose_name="token")),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[("case", "Case"), ("adjudication", "Adjudication")],
                        max_length=12,
                    ),
                ),
                ("public_id", models.CharField(blank=True, max_length=200, verbose_name="item id")),
                ("version", models.IntegerField(default=0)),
                ("content_digest", models.CharField(blank=True, max_length=64)),
                (
                    "reason",
                    models.CharField(blank=True, max_length=200, verbose_name="preset reason"),
                ),
                ("note_digest", models.CharField(blank=True, max_length=64)),
                ("release_id", models.CharField(blank=True, max_length=200)),
                ("detail", reviewqueue.models.fields.ExactJSONField(blank=True, default=dict)),
                ("key", models.CharField(blank=True, max_length=64)),
                ("hash", models.CharField(max_length=64)),
                (
                    "item",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ledger",
                        to="reviewqueue.item",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="ledger",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "ledger entries",
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("reviewqueue.ledgerentry",),
        ),
        migrations.CreateModel(
            name="Event",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("reviewqueue.ledgerentry",),
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.CharField(max_length=200)),
                ("text", models.TextField(blank=True)),
                ("metadata", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "entry",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="reviewqueue.ledgerentry",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="reviewqueue.item",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ResetLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "issued_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Rollup",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="reviewqueue.tenant",
                    ),
                ),
                ("sequence", models.BigIntegerField(default=0)),
                ("last_item", models.BigIntegerField(default=0)),
                ("backlog", models.BigIntegerField(default=0)),
                ("last_decided", reviewqueue.models.fields.ExactJSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("reviewer", "Reviewer"),
                            ("manager", "Manager"),
                        ],
                        default="reviewer",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="item",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="items",
                to="reviewqueue.tenant",
            ),
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("reviewer", "Reviewer"),
                            ("manager", "Manager"),
                        ],
                        max_length=10,
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=100)),
                (
                    "issued_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="bridge",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="bridges",
                to="reviewqueue.tenant",
            ),
        ),
        migrations.CreateModel(
            name="Adjudication",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("handle_id", models.CharField(max_length=200)),
                ("queued_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("incumbent_value", reviewqueue.models.fields.ExactJSONField(default=None)),
                ("challenger_value", reviewqueue.models.fields.ExactJSONField(default=None)),
                ("payload", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("digest", models.CharField(max_length=64)),
                ("incumbent_ref", models.CharField(blank=True, max_length=200)),
                ("challenger_ref", models.CharField(blank=True, max_length=200)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[("Affirm", "Affirm"), ("Deny", "Deny"), ("Unknown", "Unknown")],
                        max_length=7,
                    ),
                ),
                ("settled_elsewhere", models.BooleanField(default=False)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="adjudications",
                        to="reviewqueue.item",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["queued_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Skip",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skips",
                        to="reviewqueue.item",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skips",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "grain",
                    models.CharField(
                        choices=[("hour", "Hour"), ("day", "Day"), ("month", "Month")], max_length=5
                    ),
                ),
                ("start", models.DateTimeField()),
                ("counts", reviewqueue.models.fields.ExactJSONField(default=dict)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        default="default",
                        max_length=200,
                        validators=[
                            django.core.validators.RegexValidator(
                                "[\\x00-\\x1f\\x7f-\\x9f\\ud800-\\udfff]",
                                "Use one line of plain text.",
                                inverse_match=True,
                            )
                        ],
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("scopes", reviewqueue.models.fields.ExactJSONField(default=list)),
                ("all_tenants", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("tenants", models.ManyToManyField(related_name="tokens", to="reviewqueue.tenant")),
            ],
        ),
        migrations.CreateModel(
            name="Verification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requested_by", models.CharField(max_length=200)),
                ("checkpoints", reviewqueue.models.fields.ExactJSONField(default=list)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                ("sequence", models.BigIntegerField(default=0)),
                ("problem", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verifications",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("approve", "approved"),
                            ("reject", "rejected"),
                            ("request_retry", "requested a retry"),
                            ("release", "released"),
                            ("challenger", "chose the challenger"),
                            ("incumbent", "kept the incumbent"),
                            ("abstain", "abstained"),
                            ("expire", "marked it expired"),
                            ("withdraw", "withdrew"),
                            ("edit", "edited"),
                            ("vote", "voted"),
                            ("settle_elsewhere", "reported it settled in the engine"),
                            ("release_elsewhere", "reported it released by the program"),
                        ],
                        max_length=20,
                    ),
                ),
                ("edit", models.TextField(blank=True)),
                ("reason", models.TextField(blank=True)),
                ("metadata", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("needed", models.SmallIntegerField(default=1)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("undoable", "Undoable"),
                            ("counted", "Counted"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="undoable",
                        max_length=9,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("withdrawn", "the item was withdrawn"),
                            ("changed", "the conflict changed"),
                            ("edited", "a colleague edited the text"),
                            ("settled", "the item was settled in its engine"),
                            ("role", "you may no longer decide here"),
                        ],
                        max_length=9,
                    ),
                ),
                ("effective_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="reviewqueue.item",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="reviewqueue.tenant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "winner",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewqueue.adjudication",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("channel", models.CharField(max_length=64)),
                ("marks", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("resting_until", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="watches",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "watches",
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.CharField(max_length=2000)),
                ("topics", reviewqueue.models.fields.ExactJSONField(default=list)),
                ("enabled", models.BooleanField(default=True)),
                ("secret", models.TextField()),
                ("old_secret", models.TextField(blank=True)),
                ("old_secret_until", models.DateTimeField(blank=True, null=True)),
                ("claimed_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("resting_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="reviewqueue.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uuid", models.UUIDField(default=uuid.uuid4)),
                (
                    "topic",
                    models.CharField(
                        choices=[
                            ("item.created", "An item arrives."),
                            ("item.decided", "A decision takes effect."),
                            ("item.released", "An approved case goes out."),
                            ("item.expired", "An item runs out of time."),
                            ("item.withdrawn", "An item is taken back."),
                            ("webhook.test", "A manager asks for a test."),
                        ],
                        max_length=20,
                    ),
                ),
                ("payload", reviewqueue.models.fields.ExactJSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("delivered", "Delivered"),
                            ("failed", "Failed"),
                        ],
                        default="waiting",
                        max_length=9,
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("status", models.SmallIntegerField(blank=True, null=True)),
                (
                    "problem",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("forbidden", "Address not allowed by the server's operator"),
                            ("unknown_host", "Host not found"),
                            ("unreachable", "Connection refused or broken"),
                            ("tls", "TLS failed: check its certificate"),
                            ("timeout", "No answer in time"),
                            ("secret", "The server's key has changed: rotate the secret"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="reviewqueue.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                (
                    "item",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="reviewqueue.item",
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("agent_id", models.CharField(max_length=200)),
                ("subject", models.TextField()),
                ("predicate", models.TextField()),
                ("history", reviewqueue.models.fields.ExactJSONField(default=list)),
                ("belief", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("standing", reviewqueue.models.fields.ExactJSONField(default=dict)),
                ("standing_ref", models.CharField(blank=True, max_length=200)),
                ("can_supersede", models.BooleanField(default=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["key", "item"], name="line_by_key"),
                    models.Index(fields=["agent_id", "item"], name="line_by_agent"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Auditor",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("all_tenants", models.BooleanField(default=True)),
                (
                    "tenants",
                    models.ManyToManyField(related_name="auditors", to="reviewqueue.tenant"),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="one_account_a_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("tenant", "user"), name="one_role_each"),
        ),
        migrations.AddIndex(
            model_name="ledgerentry",
            index=models.Index(
                condition=models.Q(("item__isnull", False)), fields=["item"], name="entry_by_item"
            ),
        ),
        migrations.AddIndex(
            model_name="ledgerentry",
            index=models.Index(fields=["tenant", "action", "at", "id"], name="entry_by_action"),
        ),
        migrations.AddIndex(
            model_name="ledgerentry",
            index=models.Index(
                fields=["tenant", "action", "actor", "at", "id"], name="entry_by_actor"
            ),
        ),
        migrations.AddIndex(
            model_name="ledgerentry",
            index=models.Index(
                fields=["tenant", "action", "actor_type", "at", "id"], name="entry_by_actor_type"
            ),
        ),
        migrations.AddConstraint(
            model_name="ledgerentry",
            constraint=models.UniqueConstraint(
                fields=("tenant", "sequence"), name="one_entry_a_sequence"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["tenant", "status", "-priority", "id"], name="item_queue"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "status", "updated_at", "id"], name="item_by_status"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["tenant", "updated_at", "id"], name="item_by_change"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)),
                fields=["status", "expires_at"],
                name="item_deadline",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("leased_to__isnull", False)),
                fields=["leased_to", "tenant"],
                name="item_lease",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("assignee__isnull", False)),
                fields=["assignee", "tenant", "status", "-priority", "id"],
                name="item_assigned",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("escalated", True)),
                fields=["tenant", "status", "-priority", "id"],
                name="item_escalated",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("delivery", "waiting")),
                fields=["tenant", "producer", "bridge", "id"],
                name="item_outbox",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("delivery", "failed")),
                fields=["tenant", "updated_at", "id"],
                name="item_undelivered",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("indexed", False)), fields=["id"], name="item_unindexed"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["tenant", "id", "kind"], name="item_by_tenant"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["tenant", "kind", "status", "created_at", "id"], name="item_by_arrival"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("request_id__gt", "")),
                fields=["request_id", "tenant"],
                name="item_by_request",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("release_id__gt", "")),
                fields=["release_id", "tenant"],
                name="item_by_release",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("erased_at", None)),
                fields=["tenant", "created_at"],
                name="item_unerased",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                fields=("public_id", "tenant", "kind"), name="one_item_an_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="bridge",
            constraint=models.UniqueConstraint(
                fields=("tenant", "producer", "name"), name="one_bridge_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="adjudication",
            index=models.Index(fields=["tenant", "id"], name="adjudication_by_tenant"),
        ),
        migrations.AddConstraint(
            model_name="adjudication",
            constraint=models.UniqueConstraint(
                fields=("handle_id", "tenant"), name="one_row_a_handle"
            ),
        ),
        migrations.AddConstraint(
            model_name="skip",
            constraint=models.UniqueConstraint(fields=("item", "user"), name="one_skip_each"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("tenant", "grain", "start"), name="one_tally_a_period"
            ),
        ),
        migrations.AddIndex(
            model_name="verification",
            index=models.Index(
                condition=models.Q(("finished_at", None)),
                fields=["id"],
                name="verification_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["item", "user", "state"], name="vote_by_item"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["state", "effective_at"], name="vote_due"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["user", "tenant", "state", "id"], name="vote_by_owner"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "undoable")),
                fields=("item",),
                name="one_vote_holds_an_item",
            ),
        ),
        migrations.AddConstraint(
            model_name="watch",
            constraint=models.UniqueConstraint(
                fields=("tenant", "channel"), name="one_watch_a_channel"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["webhook", "state", "due_at", "id"], name="message_due"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["webhook", "id"], name="message_log"),
        ),
    ]
