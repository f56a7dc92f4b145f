import pytest

from bridge.common.yaml_file import parse_yaml
from bridge.model import ConfigError


@pytest.mark.parametrize("line", ["  url:\xa0x", "\xa0\xa0url: x"])
def test_a_no_break_space_is_named_with_its_line(line):
    with pytest.raises(ConfigError, match="Line 2 has a no-break space"):
        parse_yaml(f"atlas:\n{line}\n  username: bridge\n".encode(), "pasted.yaml")
