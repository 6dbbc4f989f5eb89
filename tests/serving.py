"""A WSGI application on loopback, for as long as a test needs it."""

import threading
from contextlib import contextmanager

from werkzeug.serving import make_server


@contextmanager
def serving(application):
    with make_server("127.0.0.1", 0, application, threaded=True) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
