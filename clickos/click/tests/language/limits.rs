//! Large configurations work, and boundless ones are refused by name.

use crate::{flatten, flatten_with};

#[track_caller]
fn refused(text: &str, limit: &str) {
    let errors = flatten(text).map(drop).unwrap_err();
    let message = &errors.last().unwrap().message;
    assert!(message.contains(&format!("the limit is {limit}")), "{message}");
}

/// `first`, then `step` for each number from 1 to `count`, with THIS as that number and LAST as the one before.
fn tower(first: &str, step: &str, count: usize) -> String {
    let steps =
        (1..=count).map(|n| step.replace("THIS", &n.to_string()).replace("LAST", &(n - 1).to_string()));
    first.to_string() + &steps.collect::<String>()
}

#[test]
fn a_long_chain_and_a_wide_router() {
    let chain =
        flatten(&format!("elementclass Hop {{ -> B -> }} A {} -> C", "-> Hop ".repeat(5000))).unwrap();
    assert_eq!((chain.elements.len(), chain.connections.len()), (5002, 5001));

    let router = flatten("A [0-999] => { [0-999] => B [0-999] => [0-999] } [0-999] => C").unwrap();
    assert_eq!(router.connections.len(), 2000);
    assert!(router.connections.iter().all(|connection| connection.output == connection.input));
}

#[test]
fn many_outputs_into_one_long_passage() {
    // Walking the passage once for each output would go over the limit on steps.
    let text = tower("p0 :: { -> } -> C;", "A -> pTHIS :: { -> } -> pLAST;", 10_000);
    assert_eq!(flatten(&text).unwrap().connections.len(), 10_000);
}

#[test]
fn nesting() {
    assert_eq!(flatten(&format!("{}A{}", "{".repeat(64), "}".repeat(64))).unwrap().elements.len(), 1);
    refused(&"{".repeat(100_000), "64 levels");
    refused(&"(".repeat(100_000), "64 levels");
    refused(&(tower("elementclass C0 {}", "elementclass CTHIS { CLAST }", 1000) + "C1000"), "64 levels");
    refused(&format!("A({}{})", "$(".repeat(1000), ")".repeat(1000)), "64 levels");
    refused(&tower("A($v0)", "define($vLAST $vTHIS)", 1000), "64 levels");
}

#[test]
fn nesting_of_libraries() {
    let files: Vec<_> = (0..100).map(|n| (format!("{n}"), format!("require(library {})", n + 1))).collect();
    let libraries: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let errors = flatten_with("require(library 0)", &libraries).unwrap_err();
    assert!(errors[0].message.ends_with("the limit is 64 levels"), "{errors:?}");
}

#[test]
fn doubling() {
    let compounds = tower("elementclass C0 {}", "elementclass CTHIS { a, b :: CLAST }", 22);
    refused(&(compounds + "c :: C22"), "1000000 elements");
    let text = tower(&format!("define($v0 {})", "x".repeat(10_000)), "define($vTHIS $vLAST$vLAST)", 60);
    refused(&text, "134217728 bytes");
}

#[test]
fn ports_and_connections() {
    refused("A [65536] -> B", "65535");
    refused("A [65535,] => B, C", "65535");
    refused(&"A [0-65535] => B;".repeat(31), "2000000 connections");
    refused(&format!("A [{}]", "0-65535,".repeat(400)), "20000000 steps");
}

#[test]
fn errors() {
    refused(&tower("", "NothingTHIS;", 1000), "100 errors");
}
