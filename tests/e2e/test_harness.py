"""The harness itself: its checks must fail when they should."""
import pytest
import spall_lint
from control import Server
from harness import LINK, SETUPS, TRACE
from messages import EMPTY, UNMAPPED, check_messages

WITHOUT_MAPPING = {"SPALL_ALLOC_MAP": 0}
WAYS_TO_RECORD = {
    "record": lambda lab, env, **named: lab.record(lab.build("known.c"), env=env, **named),
    "record_linked": lambda lab, env, **named: lab.record_linked(lab.build("known.c", *LINK), env=env, **named),
    "compare": lambda lab, env, **named: lab.compare(SETUPS[0], "known.c", env=env, **named),
    "ok": lambda lab, env, **named: lab.ok(lab.build("names.c", TRACE, *LINK), env={"SPALL_ALLOC_RATE": 1} | env, **named),
    "server": lambda lab, env, **named: Server(lab, env=env).end(**named),
}


@pytest.mark.parametrize("way", WAYS_TO_RECORD)
def test_a_recording_prints_only_the_messages_that_its_test_names(lab, way):
    record = WAYS_TO_RECORD[way]
    with pytest.raises(AssertionError, match=f"unexpected message:\n.*{UNMAPPED}"):
        record(lab, WITHOUT_MAPPING)
    with pytest.raises(AssertionError, match="unexpected message"):
        record(lab, WITHOUT_MAPPING, allow=EMPTY)
    with pytest.raises(AssertionError, match="missing message"):
        record(lab, {}, expect=UNMAPPED)
    record(lab, WITHOUT_MAPPING, expect=UNMAPPED)
    record(lab, {}, allow=UNMAPPED)


@pytest.mark.parametrize("stderr", [
    "spall-alloc: warning: something new\n", "spall-alloc: note: something new\n", "spall-alloc: something new\n",
    "the program's unfinished line spall-alloc: something new\n",
    "spall-alloc: warning: the recording is empty: no allocation was sampled, and no calls were traced\n",
    "spall-alloc: no timeline was written; to make it, run: spall-alloc export 'a' -o 'b'\n"], ids=range(6))
def test_messages_that_are_not_routine(stderr):
    with pytest.raises(AssertionError, match="unexpected message"):
        check_messages(stderr)


def test_every_timeline_goes_through_the_second_reader(lab):
    recording = lab.record(lab.build("known.c"))
    recording.spall.write_bytes(recording.spall.read_bytes()[:-1])
    with pytest.raises(spall_lint.Broken, match="ends inside a buffer"):
        recording.timeline
