from tests.sync.conftest import catalog, entity

__all__ = ["catalog", "entity"]
