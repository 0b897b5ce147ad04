"""Text from outside stays one short line."""

import pytest

from so101_governor.model.text import one_line


@pytest.mark.parametrize("text", ["épaule 肩", "x" * 1000])
def test_ordinary_text_is_left_alone(text):
    assert one_line(text) == text


def test_control_characters_are_escaped():
    assert one_line("pan\n[ERROR] \x1b[2J") == r"pan\n[ERROR] \x1b[2J"


def test_a_long_text_keeps_its_start_and_its_remedy():
    assert one_line("a" * 600 + "b" * 600) == "a" * 495 + " ... " + "b" * 500
    assert len(one_line("\n" * 10**6)) == 1000


def test_only_the_control_characters_are():
    assert one_line("a\\b\t") == r"a\b\t"
