"""The ways in which Atlas fails: for one request, for a while, or for all requests."""

from bridge.model import BridgeError


class AtlasError(BridgeError):
    """Atlas refused one request. The run goes on."""

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code  # Such as ATLAS-404-00-007; empty when Atlas gave none.


class AtlasDenied(AtlasError):
    """This user lacks a permission, perhaps for one entity only."""


class AtlasUnavailable(BridgeError):
    """Atlas cannot be used at all: it is unreachable, or it refuses the login. The run stops."""


class AtlasBusy(AtlasUnavailable):
    """Atlas is behind with its tasks or its search index. What had to wait is left to the next run."""


class AtlasLoginError(AtlasUnavailable):
    """Atlas did not accept the login. A long-lived caller may load its secrets again."""
