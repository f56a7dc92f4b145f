"""What all schedules share: a proxy in front of Atlas, a warm connection through it, and a steward who goes direct."""

import threading
import uuid

from bridge.atlas.connection import Atlas
from bridge.atlas.gate import WriteGate
from bridge.atlas.settings import AtlasSettings

SCHEDULES_PER_GLOSSARY = 20  # Atlas slows down on a term with many assignments.


class Rig:
    def __init__(self, proxy, steward, login, topic):
        self.proxy, self.steward, self.topic = proxy, steward, topic
        self.settings = {**login, "url": proxy.url}
        self.connection = Atlas(AtlasSettings(**self.settings))
        self.fault = None  # A proxy hook.
        self._token = uuid.uuid4().hex[:8]
        self._in_flight = 0
        self._changed = threading.Condition()
        proxy.hook = self._serve

    def glossary(self, seed):
        return f"Faults{self._token}n{seed // SCHEDULES_PER_GLOSSARY}"

    def connect(self, **settings):
        """Another connection, which saves reading the types again."""
        other = Atlas(AtlasSettings(**{**self.settings, **settings}))
        other.types = self.connection.types
        return other

    def calm(self):
        """End the fault, and wait for the requests that a dead or impatient client left behind."""
        self.fault = None
        self.proxy.release()
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight)
        client = self.connection.client
        client.gate = WriteGate(client.settings.max_writers)

    def _serve(self, request):
        with self._changed:
            self._in_flight += 1
        try:
            fault = self.fault
            return (fault and fault(request)) or request.forward()
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()
