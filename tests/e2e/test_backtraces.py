"""Backtraces from the unwind rule cache and the backtrace cache, compared with libunwind's own walk."""
import pytest
from harness import LIBRARY, LIBUNWIND, LINK

SCRIPT = """
import json, re
def tree(depth):
    if depth == 0:
        return re.sub("a", str, "banana")
    return sorted([tree(depth - 1) for _ in range(2)], key=lambda _: json.dumps([depth] * depth))
tree(9)
"""


def check(lab, *command, least, **options):
    checker = lab.build("frame_checker.c", "-shared", "-fPIC", *LINK, LIBUNWIND)
    lab.ok(*command, env={"LD_PRELOAD": f"{checker} {LIBRARY}", "PYTHONMALLOC": "malloc"}, expect="another malloc", **options)
    checks, frames, differences = map(int, (lab.folder / "result").read_text().split())
    assert differences == 0 and checks >= least and frames > 5 * checks


def test_python(lab):
    check(lab, "/usr/bin/python3", "-c", SCRIPT, least=50000)


def test_sqlite(lab):
    check(lab, "sqlite3", ":memory:", input="""
        create table t(a, b); create index i on t(b);
        with recursive n(i) as (select 1 union all select i + 1 from n limit 10000) insert into t select i, hex(i * 7919) from n;
        select count(*), max(length(group_concat(b))) over () from t group by a % 100 order by 2;""", least=10000)


def test_cmake(lab):
    (lab.folder / "work.cmake").write_text("""
        function(f n)
            if(n GREATER 0)
                math(EXPR m "${n} - 1")
                f(${m})
                f(${m})
            endif()
        endfunction()
        f(8)\n""")
    check(lab, "cmake", "-P", "work.cmake", least=10000)


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"]], ids=" ".join)
def test_stacks_that_only_look_unchanged(lab, flags):
    check(lab, lab.build("lookalikes.c", *flags), least=20000)
