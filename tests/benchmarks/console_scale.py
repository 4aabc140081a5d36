"""How soon `view` shows 10,000 defects over 5 km. Run it on an idle machine.

python -m tests.benchmarks.console_scale [RESULT]
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.console_cost import cpu_s
from tests.browser import DESKTOP, Served, chromium
from tests.large_result import large_result

WATCH = """
window.seen = {};
new MutationObserver(() => {
  for (const [name, selector] of [["list", "#rows .row"], ["overview", "#map-strip canvas[data-drawn]"]]) {
    seen[name] ??= document.querySelector(selector) ? performance.now() / 1000 : undefined;
  }
}).observe(document, { childList: true, subtree: true, attributes: true });
"""


def main():
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        result = Path(sys.argv[1]) if sys.argv[1:] else large_result(Path(name))
        first, second = (browser.new_page(**DESKTOP) for _ in range(2))
        time.sleep(3)  # opening a window keeps Chromium busy, and a user's is open already
        began = time.monotonic()
        with Served(Path(name) / "log", "view", result) as view:
            print(f"`view` printed its link after {time.monotonic() - began:.2f} s.")
            measure("At that moment", first, view.link)
            time.sleep(3)
            measure("In another window, later", second, view.link)


def measure(label, page, link):
    page.add_init_script(WATCH)
    before_s = cpu_s("python"), cpu_s("chromium")
    page.goto(link)
    while len({key: at for key, at in page.evaluate("seen").items() if at}) < 2:
        time.sleep(0.05)
    seen = page.evaluate("seen")
    print(
        f"{label}: the list in {seen['list']:.2f} s, and the overview in {seen['overview']:.2f} s. "
        f"CPU: {cpu_s('python') - before_s[0]:.2f} s in the server, "
        f"{cpu_s('chromium') - before_s[1]:.2f} s in Chromium."
    )


if __name__ == "__main__":
    main()
