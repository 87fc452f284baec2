//! Splitting and quoting of configuration strings.

use click::text::{first_word, nearest, quote, split_args, split_words, unquote};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn arguments_split_at_commas_outside_quotes_and_comments() {
    let cases: &[(&str, &[&str])] = &[
        ("", &[]),
        (" /* nothing */ ", &[]),
        (" a ,\tb  c\r\n", &["a", "b  c"]),
        ("1, /* last */", &["1"]),
        ("1,,", &["1", ""]),
        (",1", &["", "1"]),
        ("a /* , */\n b// ,\nc", &["a b c"]),
        (r#""a,\"b" 'c,/*d*/', e"#, &[r#""a,\"b" 'c,/*d*/'"#, "e"]),
        (r"\<41, /* > */ 42>, b", &[r"\<41, /* > */ 42>", "b"]),
        ("f(a, b)", &["f(a", "b)"]),
        ("10.0.0.0/8, né", &["10.0.0.0/8", "né"]),
        ("\"open, ", &["\"open, "]),
    ];
    for (config, expected) in cases {
        assert_eq!(split_args(config), *expected, "{config:?}");
    }
}

#[test]
fn words_keep_their_quotes() {
    assert_eq!(split_words(r#" a"b c"d  'e f' \<1 2>/* x */g "#), [r#"a"b c"d"#, "'e f'", r"\<1 2>", "g"]);
    assert_eq!(first_word("  LIMIT  1 2 "), ("LIMIT", "1 2"));
    assert_eq!(first_word("LIMIT"), ("LIMIT", ""));
    assert_eq!(first_word(" "), ("", ""));
}

#[test]
fn unquoting_replaces_escapes_only_in_double_quotes() {
    let cases: &[(&str, &[u8])] = &[
        (r#"a"b"'c'"#, b"abc"),
        (r#""\a\b\t\n\v\f\r\\\"\q""#, b"\x07\x08\t\n\x0b\x0c\r\\\"q"),
        (r#""\101\0\1011""#, b"A\0A1"),
        (r#""\x41 \x2f41""#, b"A A"),
        ("\"a\\\nb\\\r\nc\"", b"abc"),
        (r#"\<48 4 5 /* 00 */>"\<4c>""#, b"HEL"),
        (r"'\n\<41>' \n", br"\n\<41> \n"),
        ("\"né\"", "né".as_bytes()),
    ];
    for (text, expected) in cases {
        assert_eq!(unquote(text), *expected, "{text:?}");
    }
}

#[test]
fn quoting_gives_printable_text() {
    assert_eq!(quote(b"a \"$b\"\\\n\x001\xff"), r#""a \"\$b\"\\\n\0001\377""#);
}

#[test]
fn suggestions_are_close_or_absent() {
    let classes = ["Counter", "Queue", "Tee", "IPClassifier", "Classifier", "q"];
    for (word, expected) in [
        ("counter", Some("Counter")),
        ("Qeuue", Some("Queue")),
        ("Clasifier", Some("Classifier")),
        ("IpClassifer", Some("IPClassifier")),
        ("PacketOrigami", None),
        ("x", None),
        ("", None),
    ] {
        assert_eq!(nearest(word, classes), expected, "{word:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn quoted_bytes_are_one_word_that_reads_back(bytes: Vec<u8>) {
        let quoted = quote(&bytes);
        prop_assert_eq!(split_args(&quoted), [quoted.as_str()]);
        prop_assert_eq!(split_words(&quoted), [quoted.as_str()]);
        prop_assert_eq!(unquote(&quoted), bytes);
    }

    #[test]
    fn splitting_an_argument_again_changes_nothing(text in r#"["'\\<>/*, \r\nx41é]{0,24}"#) {
        prop_assert!(unquote(&text).len() <= text.len());
        for argument in split_args(&text).into_iter().filter(|argument| !argument.is_empty()) {
            prop_assert!(!split_words(&argument).is_empty());
            prop_assert_eq!(split_args(&argument), [argument]);
        }
    }
}

#[test]
fn a_file_is_read_however_an_editor_saved_it() {
    let text = "Print(café)";
    let marked = format!("\u{feff}{text}");
    let wide = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for bytes in [text.into(), marked.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        assert_eq!(click::text::decode(&bytes), text);
    }
}
