//! `define`, the caller's parameters, and expansion.

use click::lang::Program;

use crate::{Host, check, show};

#[track_caller]
fn expands(config: &str, expected: &str) {
    check(
        &format!(r#"define($a 1, $empty, $text "x" \y); e :: A({config})"#),
        &format!("e :: A({expected});"),
    );
}

#[test]
fn an_index_picks_one_word_of_a_value() {
    let flat =
        crate::flatten("define($v a 'b c', $n 1) A(${v[0]}|${v[$n]}|${v[2]}|${v[x]}|${w[0]-d})").unwrap();
    assert_eq!(flat.elements[0].config, "a|'b c'||a 'b c'|d");
}

#[test]
fn references() {
    expands("$a ${a}b $a.b [$empty] $text", r#"1 1b 1.b [] "x" \y"#);
    expands("${a-2} ${none-2 3} [${empty-2}] ${none-$a}", "1 2 3 [] 1");
}

#[test]
fn unknown_references_pass_through() {
    expands("$ab ${none} $1 $$a $ ${a", "$ab ${none} $1 $$a $ ${a");
    expands("$(add $a $(x.count $i))", "$(add 1 $(x.count $i))");
}

#[test]
fn quotes_and_comments() {
    expands(r#"'$a' /* $a' */ "$a '$a' \$a // $a""#, r#"'$a' /* $a' */ "1 '1' \$a // 1""#);
    expands(r#""$text""#, r#""\"x\" \\y""#);
    expands(r#""$(length $text)""#, r#""$(length "x" \y)""#);
    expands(r#""^a$" '$a' $a"#, r#""^a$" '$a' 1"#);
}

#[test]
fn definitions_hold_throughout_their_scope() {
    check("A($a); define($a $b, $b 2)", "A@1 :: A(2);");
    check("define($a 1); x :: { define($b $a, $a 2) A($a $b) } B($a $b)", "B@2 :: B(1 $b); x/A@1 :: A(2 1);");
    check("define($a x$a); A($a)", "A@1 :: A(x$a);");
}

#[test]
fn a_compound_sees_the_variables_of_where_it_was_written() {
    check(
        "elementclass In { A($p $g) } elementclass Out { $p, $g | i :: In } o :: Out(1, 2); define($g 9)",
        "o/i/A@1 :: A($p 9);",
    );
    check("o :: { $p | elementclass In { A($p) } m :: { $p | i :: In }(2) }(1)", "o/m/i/A@1 :: A(1);");
}

#[test]
fn parameters_override_global_definitions_at_each_flattening() {
    let text = "define($a 1, $b $a); A($a $b $c); x :: { define($a 3) B($a) }";
    let program = Program::parse("t", text, &Host(&[])).unwrap();
    assert_eq!(show(program.flatten(&[("a", "5"), ("c", "6")])), "A@1 :: A(5 5 6); x/B@1 :: B(3);");
    assert_eq!(show(program.flatten(&[])), "A@1 :: A(1 1 $c); x/B@1 :: B(3);");
}

#[test]
fn parameters_can_choose_an_overload_from_another_thread() {
    let program = Program::parse("t", "x :: { $a | A || $a, $b | B }($args)", &Host(&[])).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_eq!(show(program.flatten(&[("args", "1, 2")])), "x/B@1 :: B;"));
    });
    assert_eq!(show(program.flatten(&[("args", "1")])), "x/A@1 :: A;");
}
