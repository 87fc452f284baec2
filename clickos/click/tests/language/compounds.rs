//! Compound elements, their parameters and overloads, and the scope of classes.

use crate::check;

#[test]
fn contents_are_named_after_their_compound() {
    check(
        "A -> box :: { input -> B -> output } -> { -> x :: B -> } -> C",
        "A@1 :: A; C@4 :: C; box/B@1 :: B; @3/x :: B; A@1 -> box/B@1; box/B@1 -> @3/x; @3/x -> C@4;",
    );
    check("elementclass Box { A } Box; a, b :: Box", "Box@1/A@1 :: A; a/A@1 :: A; b/A@1 :: A;");
}

#[test]
fn primitives_come_before_the_contents_of_compounds() {
    check("a :: { b :: { A } B } c :: { C } A", "A@3 :: A; a/B@2 :: B; a/b/A@1 :: A; c/C@1 :: C;");
}

#[test]
fn ports_pass_through() {
    check(
        "A [0, 1] => { [0, 1] => [1, 0] } => B, C",
        "A@1 :: A; B@3 :: B; C@4 :: C; A@1 -> C@4; A@1 [1] -> B@3;",
    );
    check("x :: { -> }; x -> x", "");
    check("A -> x :: { -> } -> x -> B", "A@1 :: A; B@3 :: B; A@1 -> B@3;");
}

#[test]
fn positional_keyword_and_rest_parameters() {
    let class = "elementclass P { $a, KEY $k, __REST__ $r | A($a|$k|$r) }";
    check(&format!("{class} p :: P(1, KEY 2)"), "p/A@1 :: A(1|2|);");
    check(&format!("{class} p :: P(KEY 1, KEY 2, 3, KEY 4 5, X 6,)"), "p/A@1 :: A(KEY 1|4 5|3, X 6);");
    check(&format!("{class} p :: P(/* none */, KEY)"), "p/A@1 :: A(||);");
}

#[test]
fn the_first_overload_that_fits_is_chosen() {
    let class = "elementclass O { A || $a | B($a) || KEY $k | C($k) || $a, KEY $k | C($a$k) || -> Queue }";
    check(&format!("{class} o :: O"), "o/A@1 :: A;");
    check(&format!("{class} o :: O(KEY 1)"), "o/B@1 :: B(KEY 1);");
    check(&format!("{class} o :: O(1, KEY 2)"), "o/C@1 :: C(12);");
    check(&format!("{class} A -> o :: O"), "A@1 :: A; o/Queue@1 :: Queue; A@1 -> o/Queue@1;");
}

#[test]
fn an_ellipsis_extends_the_earlier_class() {
    check(
        "elementclass Queue { $a, $b | Queue($b) || ... } Queue(1, 2); Queue(3)",
        "Queue@2 :: Queue(3); Queue@1/Queue@1 :: Queue(2);",
    );
    check("elementclass E { A } elementclass E { $a | B || ... } E; E(1)", "E@1/A@1 :: A; E@2/B@1 :: B;");
}

#[test]
fn classes_are_lexically_scoped() {
    check("elementclass Short Counter; Short(1)", "Short@1 :: Counter(1);");
    check("elementclass A { A } A", "A@1/A@1 :: A;");
    check("elementclass S A; x :: { elementclass S B; S } S", "S@2 :: A; x/S@1 :: B;");
    check("elementclass S A; elementclass T { S } elementclass S B; T", "T@1/S@1 :: A;");
}
