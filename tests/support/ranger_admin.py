"""A loopback stand-in for Ranger Admin 2.9. It serves the tags of the tagsync model, and it is read-only.

Its answers follow Ranger's source, and have not been compared with a running Admin. To add an endpoint:

    ranger_admin.route(r"/service/example/([^/]+)", lambda call, name: Reply(body={"user": call.user}))
"""

import base64
import re
from typing import NamedTuple
from urllib.parse import unquote

from tests.support.proxy import Proxy, Reply, Request
from tests.support.ranger_policies import TAG_SERVICE, service_policies

USERNAME = "bridge"
PASSWORD = "dummy-ranger-password"
ADMIN, AUDITOR, USER = "ROLE_SYS_ADMIN", "ROLE_ADMIN_AUDITOR", "ROLE_USER"
_PAGE_SIZE = 200
_NAME = "([^/]+)"
# Admin's login filter skips these paths, so a password that is sent to them counts for nothing.
_WITHOUT_LOGIN = re.compile(rf"/service/(tags|roles|plugins/policies)/download/{_NAME}")
_TAG_USERS, _POLICY_USERS = "tag.download.auth.users", "policy.download.auth.users"


class Call(NamedTuple):
    request: Request
    user: str | None
    role: str | None

    def number(self, parameter, default):
        return int(self.request.query.get(parameter, [default])[0])


def error(status, message):
    return Reply(status, {"statusCode": status, "msgDesc": message})


class RangerAdmin:
    """Each request sees tagsync caught up, unless the test has paused it.

    `server` is a `Proxy`, which records the requests. A `hook` sees each of them first, as a proxy's does.
    """

    def __init__(self, tagsync):
        self.tagsync = tagsync
        self.users = {USERNAME: AUDITOR, "admin": ADMIN, "analyst": USER}  # They all have the same password.
        self.configs = {_TAG_USERS: USERNAME}  # Every service has these.
        self.allows_anonymous_downloads = False  # This is ranger.admin.allow.unauthenticated.download.access.
        self.policies = service_policies  # It is called with a service's name and type.
        self.hook = None
        self._routes = [
            (f"/service/tags/download/{_NAME}", self._anonymous(self._tags)),
            (f"/service/tags/secure/download/{_NAME}", self._secure_tags),
            (f"/service/plugins/policies/download/{_NAME}", self._anonymous(self._policies)),
            (f"/service/plugins/secure/policies/download/{_NAME}", self._secure_policies),
            (f"/service/roles/download/{_NAME}", self._anonymous(self._roles)),
            ("/service/plugins/services", self._service_page),
            (f"/service/plugins/services/name/{_NAME}", self._service),
            ("/service/public/v2/api/service", _only({ADMIN, AUDITOR}, self._service_list)),
            (f"/service/public/v2/api/service/name/{_NAME}", _only({ADMIN, AUDITOR}, self._service)),
            (f"/service/public/v2/api/service/{_NAME}/tags", _only({ADMIN}, self._public_tags)),
        ]
        self.server = Proxy("", hook=self._answer)
        self.url = self.server.url

    @property
    def settings(self):
        """The value of the config's `ranger:` key, for an auditor who may download tags."""
        return {"url": self.url, "username": USERNAME, "password": PASSWORD}

    def route(self, pattern, handler):
        """Answer GETs of the paths that match. `handler` takes a `Call` and the groups, and returns a `Reply`."""
        self._routes.insert(0, (pattern, handler))

    def _answer(self, request):
        if self.hook and (outcome := self.hook(request)):
            return outcome
        user = None
        if not _WITHOUT_LOGIN.fullmatch(request.path) and not (user := self._user(request)):
            return error(401, "Authentication Failed")
        for pattern, handler in self._routes:
            if match := re.fullmatch(pattern, request.path.rstrip("/")):
                if request.method != "GET":
                    return Reply(405)
                with self.tagsync.lock:
                    self.tagsync.catch_up()
                    return handler(Call(request, user, self.users.get(user)), *map(unquote, match.groups()))
        return Reply(404)

    def _user(self, request):
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Basic":
            return None
        user, _, password = base64.b64decode(encoded).decode(errors="replace").partition(":")
        return user if user in self.users and password == PASSWORD else None

    def _anonymous(self, handler):
        def checked(call, service):
            if not self.allows_anonymous_downloads:
                return error(400, "Unauthenticated access not allowed")
            return handler(call, service)

        return checked

    def _may_download(self, call, setting):
        allowed = self.configs.get(setting, "").lower().split(",")
        return call.role == ADMIN or "*" in allowed or call.user.lower() in allowed

    def _tags(self, call, service):
        if not self.tagsync.store.service_type(service):
            return _no_such_service(service)
        tags = self.tagsync.store.service_tags(service)
        return _unless_known(call, tags["tagVersion"], tags)

    def _secure_tags(self, call, service):
        if not self.tagsync.store.service_type(service):
            return error(404, f"Service:{service} not found")
        if not self._may_download(call, _TAG_USERS):
            return error(403, "User doesn't have permission to download tags")
        return self._tags(call, service)

    def _public_tags(self, _, service):
        if not self.tagsync.store.service_type(service):
            return _no_such_service(service)
        tags = self.tagsync.store.service_tags(service)
        internal = {"isDelta", "tagsChangeExtent", "isTagsDeduped"}
        return Reply(body={key: tags[key] for key in tags if key not in internal} | {"op": "set"})

    def _policies(self, call, service):
        if not (kind := self.tagsync.store.service_type(service)):
            return _no_such_service(service)
        policies = self.policies(service, kind)
        return _unless_known(call, policies["policyVersion"], policies)

    def _secure_policies(self, call, service):
        if self.tagsync.store.service_type(service) and not self._may_download(call, _POLICY_USERS):
            return error(403, "User doesn't have permission to download policy")
        return self._policies(call, service)

    def _roles(self, call, service):
        if not self.tagsync.store.service_type(service):
            return _no_such_service(service)
        return _unless_known(call, 1, {"serviceName": service, "roleVersion": 1}, "lastKnownRoleVersion")

    def _services(self, call):
        services = []
        for number, (name, kind) in enumerate({TAG_SERVICE: "tag", **self.tagsync.store.services()}.items(), 1):
            service = {"id": number, "isEnabled": True, "type": kind, "name": name, "displayName": name}
            if kind != "tag":
                service["tagService"] = TAG_SERVICE
            if call.role != USER:
                service |= {"configs": self.configs, "policyVersion": 1, "tagVersion": self.tagsync.store.version(name)}
            services.append(service)
        return services

    def _service(self, call, name):
        self.tagsync.store.service_type(name)  # A service with a longer name is listed from now on.
        found = [service for service in self._services(call) if service["name"] == name]
        return Reply(body=found[0]) if found else error(404, "Not found")

    def _service_page(self, call):
        services = self._services(call)
        for parameter, field in {"serviceType": "type", "serviceName": "name"}.items():
            if wanted := call.request.query.get(parameter):
                services = [service for service in services if service[field] == wanted[0]]
        start, size = call.number("startIndex", 0), call.number("pageSize", _PAGE_SIZE)
        page = services[start : start + size]
        counts = {"startIndex": start, "pageSize": size, "totalCount": len(services), "resultSize": len(page)}
        return Reply(body={**counts, "services": page})

    def _service_list(self, call):
        return Reply(body=self._service_page(call).body["services"])


def _only(roles, handler):
    def checked(call, *names):
        return handler(call, *names) if call.role in roles else error(403, "User is not allowed to access the API")

    return checked


def _no_such_service(service):
    return error(404, f'"RANGER_ERROR_SERVICE_NOT_FOUND: ServiceName={service}"')


def _unless_known(call, version, body, parameter="lastKnownVersion"):
    return Reply(304) if call.number(parameter, -1) == version else Reply(body=body)
