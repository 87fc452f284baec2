//! Libraries, line directives and line endings.

use crate::{check, flatten, flatten_with, show};

fn places(text: &str) -> Vec<String> {
    flatten(text).unwrap().elements.iter().map(|element| element.at.to_string()).collect()
}

#[test]
fn an_element_is_where_its_class_is_and_a_connection_where_its_arrow_is() {
    assert_eq!(places("a ::\nA(\n) /*\n*/ B // x\nx :: {\nC }"), ["t:2", "t:4", "t:6"]);
    assert_eq!(flatten("A\n->\nB").unwrap().connections[0].at.to_string(), "t:2");
}

#[test]
fn any_line_ending_and_a_byte_order_mark() {
    assert_eq!(places("\u{feff}A // x\r\nB(\r\n)\rC\n#line 9\r\nA"), ["t:1", "t:2", "t:4", "t:9"]);
    assert_eq!(places("\u{feff}#line 7\nA"), ["t:7"]);
}

#[test]
fn line_directives() {
    assert_eq!(places("A ->\n#line 7 \"lab.yaml\"\nB\n# 20\n-> C"), ["t:1", "lab.yaml:7", "lab.yaml:20"]);
    assert_eq!(places("#3 \"é \\\"a\\\"\\\\//b\" 1\nA"), ["é \"a\"\\//b:3"]);
    assert_eq!(places("#line 99999999999\n\nA"), ["t:4294967295"]);
}

#[test]
fn a_library_is_read_once_and_finds_its_own_libraries() {
    let libraries = [
        ("lib/one", "require(library two); define($n 1); elementclass One { Two($n) }"),
        ("lib/two", "#line 1 \"elsewhere\"\nrequire(library one); elementclass Two A; shared :: B"),
    ];
    let text = r#"require(library lib/one, library "lib/two"); require(library lib/one); o :: One"#;
    assert_eq!(show(flatten_with(text, &libraries)), "shared :: B; o/Two@1 :: A(1);");
}

#[test]
fn an_error_in_a_library_names_the_library() {
    let result = flatten_with("require(library bad)\nB(", &[("bad", "\nx :: Nothing")]);
    assert_eq!(
        show(result),
        "bad:2: unknown element class 'Nothing'\n\
         t:2: the '(' at t:2 is never closed; check its parentheses and quotes"
    );
}

#[test]
fn requirements_that_cannot_be_met() {
    check("require(library gone)", "t:1: cannot read library 'gone': no such file");
    check("{ require(library x) }", "t:1: require(library ...) cannot be used inside a compound element");
    check("require(library)", "t:1: bad requirement 'library': write require(library FILE)");
    check(
        "require(package fast)",
        "t:1: cannot load package 'fast': compiled Click packages are not supported, only require(library FILE)",
    );
}
