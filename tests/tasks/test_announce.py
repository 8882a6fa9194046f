import mistune
import pytest

from cityrhythm.tasks.watch.announce import as_text


@pytest.mark.parametrize(
    "name", ["<script>alert(1)</script>", "![x](http://127.0.0.1/x)", "a | b", "**bold**", "`code`", "=1+1", "&amp;"]
)
def test_a_name_stays_text_in_an_artifacts_table(name):
    render = mistune.create_markdown(escape=False, plugins=["table", "url"])
    assert f"<td>{mistune.escape(name)}</td>" in render(f"| name |\n| --- |\n| {as_text(name)} |\n")
