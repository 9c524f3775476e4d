"""The number and bytes of all allocations, and of those never freed, against valgrind's."""
import re

from .subject import Subject, Verdict, output_of


def check(subject: Subject) -> Verdict:
    # valgrind cannot read some compilers' DWARF, and does not need it.
    stripped, log = subject.folder / "stripped", subject.folder / "valgrind.log"
    output_of("objcopy", "--strip-debug", subject.binary, stripped)
    output_of("valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no", "--undef-value-errors=no", "--leak-check=no",
              "--read-inline-info=no", f"--log-file={log}", stripped, *subject.arguments)
    found = re.search(r"in use at exit: (\d+) bytes in (\d+) blocks.*?usage: (\d+) allocs \d+ frees (\d+) bytes",
                      log.read_text().replace(",", ""), re.DOTALL)
    if not found:
        raise RuntimeError(f"valgrind printed no totals:\n{log.read_text()}")
    figures = [("live", "bytes"), ("live", "count"), ("allocated", "count"), ("allocated", "bytes")]
    ours = {metric: subject.json("report", subject.exact, "--by=thread", f"--metric={metric}")["total"]
            for metric in ("live", "allocated")}
    return Verdict(len(figures), [f"{metric} {key}: {ours[metric][key]:,}, and valgrind has {int(theirs):,}"
                                  for (metric, key), theirs in zip(figures, found.groups())
                                  if ours[metric][key] != int(theirs)])
