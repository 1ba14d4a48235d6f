"""What load balancers and Prometheus read."""

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from reviewqueue import logs
from reviewqueue.domain import health, metrics
from reviewqueue.web import errors


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        alive = health.worker_is_alive()
    except logs.OUTAGES as error:
        logs.outage(error)
        return JsonResponse({"database": "unavailable", "worker": "unknown"}, status=503)
    report = {"database": "ok", "worker": "ok" if alive else "stalled"}
    return JsonResponse(report, status=200 if alive else 503)


@require_safe
def prometheus(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    given = request.headers.get("Authorization", "")
    if not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        return errors.unauthorized(request)
    return _exposition()


def _exposition() -> HttpResponse:
    # Imported here, so that a server which nobody scrapes does not carry it in every process.
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest

    class Collector:
        def collect(self) -> list[Metric]:
            families = []
            for each in metrics.collect():
                family = Metric(f"reviewqueue_{each.name}", each.help, each.type)
                name = f"{family.name}_total" if each.type == "counter" else family.name
                for labels, value in each.samples:
                    family.add_sample(name, labels, value)
                families.append(family)
            return families

    return HttpResponse(generate_latest(Collector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
