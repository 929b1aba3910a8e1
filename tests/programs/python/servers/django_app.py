"""An asynchronous Django view that reads from its ORM."""

import django
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.urls import path
from leaks import leak, start_tasks

DATABASE = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], DATABASES={"default": DATABASE})
django.setup()


class Order(models.Model):
    name = models.TextField()
    price = models.FloatField()

    class Meta:
        app_label = "shop"


def load_orders():
    return list(Order.objects.all())  # load


async def page(_request, number):
    start_tasks()
    return JsonResponse({"size": await sync_to_async(leak)(number, load_orders)})


with connection.schema_editor() as editor:
    editor.create_model(Order)
Order.objects.bulk_create(Order(name=f"order {n}", price=n) for n in range(20))
urlpatterns = [path("page/<int:number>", page)]
app = get_asgi_application()
