//! What holds for any text.

use click::lang::{FlatConfig, Program};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{Host, flatten};

const FRAGMENTS: &str = r#"A B x y input output :: -> => ; , ( ) [ ] { } | || ... - 0 1 $a ${a- ${a[ $( " ' \ \< /* */ // é
    elementclass define require library KEY __REST__ #line"#;

fn token_soup() -> impl Strategy<Value = String> {
    let piece = (select(FRAGMENTS.split_whitespace().collect::<Vec<_>>()), select(&["", " ", " ", "\n"][..]));
    prop::collection::vec(piece, 0..30)
        .prop_map(|pieces| pieces.into_iter().flat_map(|(a, b)| [a, b]).collect())
}

/// A valid chain whose every stage has one input and one output.
fn chain() -> impl Strategy<Value = String> {
    let stages = ["A", "[1] B($v) [2]", "Queue(\"$v)\", /* ) */ '$v'\n)", "Wrap($v)", "Wrap", "(->)"];
    let stage = select(stages.to_vec()).prop_map(String::from).prop_recursive(4, 24, 3, |inner| {
        (prop::collection::vec(inner, 1..4), 0..3).prop_map(|(stages, form)| {
            match (stages.join(" -> "), form) {
                (chain, 0) => format!("(-> {chain} ->)"),
                (chain, 1) => format!("{{ $v | -> {chain} -> }}(a \"b\")"),
                (chain, _) => format!("{{ -> {chain} ->; input -> C }}"),
            }
        })
    });
    stage.prop_map(|stage| {
        format!("define($v 1) elementclass Wrap {{ -> || $v | -> C($v) -> }} A -> {stage} -> B")
    })
}

/// Everything but the landmarks.
fn graph(flat: &FlatConfig) -> impl PartialEq + std::fmt::Debug {
    let elements: Vec<_> = flat.elements.iter().map(|e| (&e.name, &e.class, &e.config)).collect();
    let connections: Vec<_> = flat.connections.iter().map(|c| (c.from, c.output, c.to, c.input)).collect();
    (elements, connections)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn any_text_gives_a_graph_or_a_reason(text in prop_oneof![any::<String>(), token_soup()]) {
        match flatten(&text) {
            Ok(flat) => prop_assert!(flat.connections.iter().all(|c| c.from.max(c.to) < flat.elements.len())),
            Err(errors) => prop_assert!(!errors.is_empty()),
        }
    }

    #[test]
    fn any_parameter_can_be_expanded_in_any_place(value in token_soup(), config in r#"(\$a|[${}()\[\]0"'\\/*é -]){0,12}"#) {
        if let Ok(program) = Program::parse("t", &format!("A({config})"), &Host(&[])) {
            let flat = program.flatten(&[("a", &value)]);
            prop_assert!(flat.is_ok(), "{flat:?}");
        }
    }

    #[test]
    fn a_printed_configuration_reads_back(text in chain()) {
        let flat = flatten(&text).unwrap();
        let again = flatten(&flat.to_string()).unwrap();
        prop_assert_eq!(graph(&again), graph(&flat));
    }
}
