"""The library's filters and the command's filters read a pattern in the same way."""
import pytest
from harness import TRACE
from messages import FILTERED

SOURCE = """#include <stdlib.h>
void *volatile block;
__attribute__((noinline)) void größe(void) { block = malloc(7001); }
int main(void) { größe(); return 0; }
"""


@pytest.mark.parametrize("pattern, matches", [("gr??e", True), ("gr????e", False), ("*?e", True), ("gr?e", False)])
def test_skip_and_function_agree_on_a_non_ascii_name(lab, pattern, matches):
    (lab.folder / "umlaut.c").write_text(SOURCE, encoding="utf-8")
    lab.ok("gcc", "-g", TRACE, "umlaut.c", "-o", "umlaut")
    lab.record("./umlaut", flags=["--skip", pattern], expect=FILTERED)
    traced = {row["name"] for row in lab.json("calls", "out.capture")["rows"]}
    assert traced == ({"main"} if matches else {"main", "größe"})
    assert len(lab.json("report", "out.capture", "--function", pattern)["rows"]) == int(matches)
