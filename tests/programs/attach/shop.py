"""A WSGI application that keeps something of every request."""

import json

visits = []


def application(request, respond):
    for n in range(300):
        visits.append({"n": n, "path": request["PATH_INFO"]})  # LEAK
    respond("200 OK", [])
    return [json.dumps([{"id": n, "name": f"product {n}"} for n in range(200)]).encode()]
