"""What the Google sources share. `settings`, `names` and `shape` import without any Google package."""

from bridge.sources.shared.google.settings import GoogleSettings

__all__ = ["GoogleSettings"]
