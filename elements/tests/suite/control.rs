//! Scripts, stopping, and the order of tasks. Expected text is what Click 2.1 printed.

use crate::support::configured;
use click::harness::Harness;
use click::{MILLISECOND, SECOND};

fn refusal(config: &str) -> String {
    Harness::new(&elements::registry(), config).err().unwrap()
}

#[test]
fn numbers_print_as_in_click() {
    let mut router = configured("s :: Script(TYPE PASSIVE)");
    for (call, expected) in [
        ("add 0x10 010", "24"),
        ("add 0.1 0.2", "0.3"),
        ("add 1.0 1.0", "2"),
        ("add 1.5e-7 0", "1.5e-07"),
        ("add 9223372036854775808 1", "9.22337203685e+18"),
        ("mul 9223372036854775807 2", "-2"),
        ("div 1 3", "0.333333333333"),
        ("div 100000000000000 1", "1e+14"),
        ("div 1 0", "inf"),
        ("idiv -7 2", "-3"),
        ("idiv 1 0", "-9223372036854775808"),
        ("mod -7 2", "-1"),
        ("rem 7.5 2", "1.5"),
        ("neg 0.0", "-0"),
        ("lt 10 9x", "true"),
        ("eq 1 1.0", "true"),
        ("and false x", "false"),
        ("htonl 255", "4278190080"),
        ("sprintf %05x|%X|%o|%.3d|%hd 127 255 8 3 70000", "0007f|FF|10|003|4464"),
        ("sprintf %5s|%-5s|%.2s|%% a b cdef", "    a|b    |cd|%"),
    ] {
        assert_eq!(router.read(&format!("s.{call}")).unwrap(), expected, "{call}");
    }
    for call in
        ["mod 7 0", "mod 7.5 2", "add 1 x", "sprintf %d", "sprintf %d 1 2", "sprintf %99999d 1", "random 5 4"]
    {
        assert!(router.read(&format!("s.{call}")).is_err(), "{call}");
    }
}

#[test]
fn a_script_waits_on_the_routers_clock_until_it_is_stepped() {
    let mut router = configured("s :: Script(wait 1, print $(now), wait 1h, print 2, pause 2, print 3)");
    router.advance(SECOND - 1);
    assert_eq!(router.printed(), "");
    router.advance(1);
    router.write("s.step", "2").unwrap();
    assert_eq!(router.printed(), "1000000001.000000\n2\n");
    assert!(router.is_idle());
    router.write("s.step", "").unwrap();
    assert_eq!(router.printed(), "1000000001.000000\n2\n3\n");
}

#[test]
fn requests_to_stop_step_the_driver_script() {
    let mut router = configured(
        "InfiniteSource(LIMIT 3, STOP true) -> c :: Counter -> Discard;
         DriverManager(print c.count, pause, print c.count, pause 2, wait 1)",
    );
    assert_eq!(router.printed(), "0\n3\n");
    router.write("stop", "2").unwrap();
    assert!(!router.has_stopped());
    router.advance(SECOND);
    assert!(router.has_stopped());

    assert!(configured("InfiniteSource(LIMIT 3, END_CALL stop) -> Discard").has_stopped());
    assert!(!configured("DriverManager").has_stopped());
    assert_eq!(
        refusal("a :: DriverManager;\nb :: DriverManager"),
        "test.click:2: b :: DriverManager: a already manages the driver"
    );
}

#[test]
fn a_packet_script_chooses_the_output() {
    let mut router = configured(
        "FromDevice(0) -> s :: Script(init n 0, set n $(add $n 1), goto exit $(eq $n 3), return $(mod $n 2))
         => ToDevice(0), ToDevice(1)",
    );
    router.receive(0, &[[1], [2], [3], [4]]);
    assert_eq!([router.frames(0), router.frames(1)], [vec![vec![2], vec![4]], vec![vec![1]]]);
    assert_eq!(router.drops(), [("s", "discarded", 1)]);
}

#[test]
fn a_signal_script_is_deaf_while_it_blocks_and_after_exit() {
    let mut router = configured(
        "s :: Script(TYPE SIGNAL HUP 10, init n 0, set n $(add $n 1), goto exit $(eq $n 2), wait 1)",
    );
    assert_eq!(router.read("s._signals").unwrap(), "1 10");
    let mut takes = |signal, then| {
        let taken = router.write("s._signal", signal).is_ok();
        router.advance(then);
        taken
    };
    assert_eq!(
        [takes("2", 0), takes("1", 0), takes("1", SECOND), takes("10", 0), takes("10", 0)],
        [false, true, false, true, false]
    );
}

#[test]
fn only_scripts_may_read_files_or_send_signals() {
    let mut router = configured("s :: Script(TYPE PROXY); Script(print s.cat f)");
    for call in ["s.cat f", "s.catq f", "s.kill INT 1"] {
        assert!(router.read(call).unwrap_err().ends_with("only a script may call it"));
    }
    assert!(router.log()[0].contains("has no files"), "{:?}", router.log());
}

#[test]
fn no_script_holds_a_router_up() {
    let call = |name: &str, next: &str| format!("{name} :: Script(TYPE PASSIVE, label a, {next}, goto a);");
    let heavy = format!("set x {}", "x".repeat(20_000));
    let nest = [call("a", "write b.run"), call("b", "write c.run"), call("c", &heavy)].concat();
    for (config, complaint) in [
        ("Script(label a, goto a)".into(), "too many jumps"),
        ("Script(set x x, label a, set x $x$x, goto a)".into(), "128 KiB"),
        (
            "Script(set i 0, label a, set i $(add $i 1), write set $i $(sprintf %0999d 1), goto a)".into(),
            "128 KiB",
        ),
        ("Script(write run)".into(), "too deeply"),
        (format!("{nest} Script(write a.run)"), "too much work"),
    ] {
        let router = configured(&config);
        assert!(
            router.log().iter().any(|line| line.contains(complaint)),
            "{complaint}: {:?}",
            router.log().first()
        );
    }
    assert!(configured("DriverManager(write stop, pause, loop)").has_stopped());

    let mut router = configured("s :: Script(export n 0, set n $(add $n 1), wait 0, loop)");
    router.advance(2 * MILLISECOND);
    assert_eq!(router.read("s.n").unwrap(), "3000");
}

#[test]
fn faults_in_a_script_are_named() {
    assert_eq!(
        refusal("s :: Script(pritn 1)"),
        "test.click:1: s :: Script: unknown instruction 'pritn'; did you mean 'print'?"
    );
    assert_eq!(refusal("s :: Script(goto x)"), "test.click:1: s :: Script: no label 'x'");
    assert_eq!(
        refusal("Idle -> s :: Script(TYPE ACTIVE)"),
        "test.click:1: s :: Script: only a PACKET script has ports"
    );
    assert_eq!(configured("s :: Script(error boom, print 1)").log(), ["boom"]);
}

#[test]
fn tasks_run_in_proportion_to_their_tickets() {
    let mut router = configured(
        "a :: InfiniteSource(a, 400) -> out :: ToDevice(0); b :: InfiniteSource(b, 400) -> out;
         box :: { c :: InfiniteSource(c, 400) -> output; ScheduleInfo(c 9) } -> out; never :: InfiniteSource(n) -> out;
         ScheduleInfo(b 4, box/c 0.5, never 0)",
    );
    let frames = router.frames(0).concat();
    let count = |frames: &[u8], letter| frames.iter().filter(|&&sent| sent == letter).count();
    assert_eq!([b'a', b'b', b'c'].map(|letter| count(&frames[..110], letter)), [20, 80, 10]);
    assert_eq!((frames.len(), count(&frames, b'n')), (1200, 0));
    assert_eq!(
        ["a", "b", "never"].map(|name| router.read(&format!("{name}.tickets")).unwrap()),
        ["1024", "4096", "-1"]
    );
}

#[test]
fn a_seed_gives_clicks_numbers_to_scripts() {
    let mut router = configured("s :: Script(TYPE PASSIVE); r :: RandomSeed(1)");
    assert_eq!(["s.random", "s.random"].map(|call| router.read(call).unwrap()), ["1804289383", "846930886"]);
    router.write("r.seed", "1").unwrap();
    assert_eq!(["s.random", "s.random 1 10"].map(|call| router.read(call).unwrap()), ["1804289383", "4"]);
}

#[test]
fn config_follows_writes_in_the_form_that_it_was_given() {
    for (given, shown) in [("", "CAPACITY 7"), ("50", "7"), ("CAPACITY 50", "CAPACITY 7")] {
        let mut router = configured(&format!("Idle -> q :: Queue({given}) -> Idle"));
        router.write("q.capacity", "7").unwrap();
        assert_eq!(router.read("q.config").unwrap(), shown);
        assert!(router.read("flatconfig").unwrap().contains(&format!("q :: Queue({shown});")));
    }
}

#[test]
fn a_refused_config_changes_nothing() {
    let mut router = configured("in :: FromDevice(0) -> ToDevice(0)");
    assert!(router.write("in.config", "1").is_err());
    router.receive(0, &[[1]]);
    assert_eq!((router.read("in.config").unwrap(), router.frames(0)), ("0".into(), vec![vec![1]]));
}

#[test]
fn an_empty_argument_keeps_its_default() {
    let mut router = configured("InfiniteSource(a, 2, , true) -> ToDevice(0)");
    assert_eq!(router.frames(0), [b"a"; 2]);
}

#[test]
fn messages_are_logged_or_refuse_the_configuration() {
    assert_eq!(configured("m :: Message(\"a b\", WARNING)").log(), ["m: warning: a b"]);
    assert_eq!(refusal("m :: Message(old, ERROR)"), "test.click:1: m :: Message: old");
    assert_eq!(refusal("Idle -> e :: Error(x)"), "test.click:1: e :: Error: this element always fails");
}
