import pytest

from pipeline.console.joining import joined


def test_each_module_runs_once_in_its_own_scope_and_before_those_that_import_it(browser, tmp_path):
    (tmp_path / "below").mkdir()
    (tmp_path / "log.js").write_text('const name = "log";\nexport const $ = [name];\n')
    (tmp_path / "below" / "a.js").write_text(
        'import { $ } from "../log.js";\nconst name = "a";\nexport function add() {\n  $.push(name);\n}\n'
    )
    (tmp_path / "main.js").write_text(
        'import { add } from "./below/a.js";\nimport { $ } from "./log.js";\nadd();\nwindow.ran = $;\n'
    )
    with browser.new_page() as page:
        page.add_script_tag(content=joined(tmp_path / "main.js"))
        assert page.evaluate("ran") == ["log", "a"]


@pytest.mark.parametrize("line", ["export let count = 0;", "export default 1;", 'import * as all from "./a.js";'])
def test_what_would_change_its_meaning_when_joined_is_refused(tmp_path, line):
    (tmp_path / "main.js").write_text(f"{line}\n")
    with pytest.raises(ValueError, match=r"main\.js: only named imports"):
        joined(tmp_path / "main.js")
