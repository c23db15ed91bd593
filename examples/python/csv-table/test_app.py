import sys
import unittest
from unittest.mock import Mock, call

# The interface's modules exist only inside a built plugin.
sys.modules["wit_world.imports"] = Mock()
sys.modules["componentize_py_types"] = Mock(Err=RuntimeError)

import app  # noqa: E402


class HandlerTest(unittest.TestCase):
    def test_a_quoted_comma_stays_in_its_cell(self) -> None:
        page, out = Mock(), Mock()
        page.text.return_value = 'length,"fee, daily"\n8 m,12\n'
        app.Handler().handle(page, out)
        out.set_field.assert_has_calls(
            [call("columns", '["length", "fee, daily"]'), call("rows", "1")]
        )
