"""The flags of `clicknet click`, and how it ends."""

import gzip
import re
import signal

import pytest

THREE = "InfiniteSource(LIMIT 3, STOP true) -> c1 :: Counter -> c2 :: Counter -> q :: Queue -> Discard"


@pytest.mark.parametrize(
    "arguments",
    [["a.click", "N=5"], ["N=5", "-f", "a.click"], ["--file=a.click", "N=5"], ["N=5"], ["-", "N=5"]],
)
def test_the_configuration_comes_from_a_file_or_the_input(click, tmp_path, arguments):
    text = "define($N 1); InfiniteSource(LIMIT $N, STOP true) -> c :: Counter -> Discard"
    (tmp_path / "a.click").write_text(text)
    assert click(*arguments, "-hc.count", input=text).stdout == "5\n"


@pytest.mark.parametrize(
    "save", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_a_file_is_read_however_it_was_saved(click, tmp_path, save):
    (tmp_path / "a.click").write_bytes(save(f"// größe\r\n{THREE}\r\n"))
    assert click("a.click", "-h", "c1.count").stdout == "3\n"


@pytest.mark.parametrize("pattern", ["c?.count", "c[12].count", "Counter.count", "c*.count"])
def test_a_handlers_element_may_be_a_pattern_or_a_class(click, pattern):
    assert click("-e", THREE, "-h", pattern).stdout == "c1.count:\n3\n\nc2.count:\n3\n\n"


def test_a_missing_handler_fails_after_the_others_are_printed(click):
    ended = click("-e", THREE, "-h", "c1.cuont", "-h", "q.length", status=1)
    assert (ended.stdout, "cuont" in ended.stderr) == ("q.length:\n0\n\n", True)


def test_flags_bundle_and_quit_runs_nothing(click):
    assert click("-qe", THREE, "-h", "c1.count").stdout == "0\n"


def test_a_configuration_without_elements_ends_at_once(click):
    assert "no elements" in click("-e", "// nothing").stderr


def test_the_flattened_configuration_runs_the_same(click):
    click(
        "-qo",
        "flat.click",
        "-e",
        "InfiniteSource(LIMIT 2, STOP true) -> b :: { input -> c :: Counter -> Discard }",
    )
    assert click("flat.click", "-h", "b/c.count").stdout == "2\n"


def test_the_exit_status_can_be_a_handlers(click):
    click("-e", THREE, "-x", "c1.count", status=3)


def test_the_time_is_printed_as_the_c_shell_does(click):
    assert re.fullmatch(r"\d+\.\d{3}u \d+\.\d{3}s \d+:\d\d\.\d\d\n", click("-te", THREE).stdout)


def test_simulated_time_jumps(click):
    script = "Script(print $(now), wait 86400.5, print $(now), stop)"
    assert list(map(float, click("--simtime", "-e", script).stdout.split())) == [1e9, 1e9 + 86400.5]


def test_an_endless_source_does_not_hold_simulated_time_up(click):
    click("--simtime", "-e", "InfiniteSource -> Discard; Script(wait 1ms, stop)")


def test_libraries_are_found_along_the_path(click, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "three.click").write_text(THREE)
    assert click("-C", "lib", "-e", "require(library three.click)", "-h", "c2.count").stdout == "3\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bogus"], "--bogus"),
        (["nothing.click"], "nothing.click: No such file"),
        (["a", "b"], "given twice"),
        (["-e", "Idle ->\nCountr -> Idle"], "config:2: .*'Counter'"),
        (["-e", "FromDevice(nonesuch9) -> Discard"], "config:1: .*no interface 'nonesuch9'"),
        (["-p", "http", "-e", "Idle"], "expected a port"),
    ],
)
def test_bad_input_is_explained(click, arguments, message):
    assert re.search(message, click(*arguments, status=1).stderr)


def test_a_signal_stops_it_with_its_handlers_printed_and_its_files_complete(spawn, tmp_path):
    text = """InfiniteSource(DATA abc, LIMIT 7, END_CALL s.run) -> c :: Counter -> ToDump(out.pcap);
              s :: Script(TYPE PASSIVE, print "sent")"""
    process, _ = spawn("-e", text, "-h", "c.count")
    process.send_signal(signal.SIGTERM)
    assert (process.stdout.read(), process.wait()) == ("7\n", 0)
    assert (tmp_path / "out.pcap").stat().st_size == 24 + 7 * (16 + 3)


def test_a_script_takes_a_signal(spawn):
    process, _ = spawn("-e", 'Script(print "up"); Script(TYPE SIGNAL HUP, print "hung up", stop)')
    process.send_signal(signal.SIGHUP)
    assert (process.stdout.read(), process.wait()) == ("hung up\n", 0)


def test_it_ends_when_its_reader_has_gone(spawn):
    process, _ = spawn("-e", "InfiniteSource -> ToIPSummaryDump(-, FIELDS count)")
    process.stdout.close()
    assert (process.wait(timeout=30), process.stderr.read()) == (1, "")
    process.stdout = None


def test_a_script_swaps_the_configuration_and_the_queue_is_kept(click, tmp_path):
    (tmp_path / "next.click").write_text(
        "Idle -> q :: Queue -> c :: Counter -> Discard; Script(wait 1, stop)"
    )
    first = "InfiniteSource(LIMIT 9) -> q :: Queue -> Idle; Script(wait 1, write hotconfig $(cat next.click))"
    assert click("--simtime", "-Re", first, "-h", "c.count").stdout == "9\n"
