//! Declarations, anonymous names, ports, arrows and groups.

use crate::{check, flatten, show};

/// Checks the connections that `text` makes among the elements `a` to `d`.
#[track_caller]
fn connects(text: &str, expected: &str) {
    let flat = show(flatten(&format!("a, b, c, d :: A; {text}")));
    assert_eq!(flat, format!("a :: A; b :: A; c :: A; d :: A; {expected}"));
}

#[test]
fn declarations() {
    check("", "");
    check("a :: A(1, 2) b :: B() C", "a :: A(1, 2); b :: B; C@3 :: C;");
    check("a, b :: A(1)", "a :: A(1); b :: A(1);");
    check("a :: A; a, b :: B -> C", "a :: A; b :: B; C@3 :: C; a -> C@3; b -> C@3;");
    check("1x/y@2 :: A//comment", "1x/y@2 :: A;");
    check("input :: A -> output :: B", "input :: A; output :: B; input -> output;");
}

#[test]
fn a_configuration_string_is_kept_as_written() {
    check(r#"A( (a) ")" ')' \<)> /* ) */ \)"#, r#"A@1 :: A( (a) ")" ')' \<)> /* ) */ \);"#);
    check("A(// )\n#line 9\né)", "A@1 :: A(// )\n#line 9\né);");
}

#[test]
fn anonymous_names_count_every_element_and_avoid_declared_names() {
    check("A; x :: B; A", "A@1 :: A; x :: B; A@3 :: A;");
    check("A; A; A; A@2 :: B", "A@1 :: A; A@3 :: A; A@4 :: A; A@2 :: B;");
    check("A -> (-> B ->) -> C", "A@1 :: A; B@5 :: B; C@6 :: C; B@5 -> C@6; A@1 -> B@5;");
}

#[test]
fn ports_and_chains() {
    connects("a [1] -> [2] b [0x10] -> [010] c", "a [1] -> [2] b; b [16] -> [8] c;");
    connects("a -> b; a [0] -> [0] b", "a -> b;");
    connects("a, b [1] -> [2] c", "a -> [2] c; b [1] -> [2] c;");
    connects("a -> b, [1] c", "a -> b; a -> [1] c;");
    connects("a [0, 2-3] -> b", "a -> b; a [2] -> b; a [3] -> b;");
}

#[test]
fn many_to_many() {
    connects("a, b => c, d", "a -> c; b -> d;");
    connects("a => b, c => d", "a -> b; a [1] -> c; b -> d; c -> [1] d;");
    connects("a [1, 0] => b", "a [1] -> b; a -> [1] b;");
    connects("a => b", "a -> b;");
    connects("a, b => [0] c", "a -> c; b -> c;");
    connects("a [2,] => b, c", "a [2] -> b; a [3] -> c;");
    connects("a [], b => [0-2] c", "a -> c; a [1] -> [1] c; b -> [2] c;");
}

#[test]
fn groups() {
    for group in ["(input -> output)", "([0] -> [0])", "(->)", "(-> (->) ->)"] {
        connects(&format!("a -> {group} -> b"), "a -> b;");
    }
    connects("a => ([0] -> [0]; [1] -> c -> [0]) -> b", "c -> b; a -> b; a [1] -> c;");
    connects("a => ([0] -> [1]; [1] -> [0]) => b, c", "a -> c; a [1] -> b;");
    connects("a -> ([0] -> [0]; [1] -> [1]) => ([0] -> [0]; [1] -> [1]) -> b", "a -> b;");
    check("(x :: A) x -> B", "x :: A; B@5 :: B; x -> B@5;");
}

#[test]
fn clicks_layout_joins_connections_into_chains() {
    let flat =
        crate::flatten("require(compact_config) a, b, c :: A; b -> c -> b; a[1] -> [1]c; a -> a").unwrap();
    assert_eq!(
        format!("{flat:#}"),
        "require(compact_config);\n\na :: A;\nb :: A;\nc :: A;\n\na -> a;\na [1] -> [1] c;\nc -> b\n    -> c;\n"
    );
}
