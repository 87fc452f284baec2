//! Each error's line and cause.

use crate::check;

#[test]
fn unknown_names() {
    check("A\n-> c :: Conter(1)", "t:2: unknown element class 'Conter'; did you mean 'Counter'?");
    check("elementclass Shaper {} Shapr()", "t:1: unknown element class 'Shapr'; did you mean 'Shaper'?");
    check(
        "sink :: A;\nB -> snik",
        "t:2: undeclared element or unknown element class 'snik'; did you mean 'sink'?",
    );
    check("late -> A;\nlate -> B; late :: C", "t:1: undeclared element or unknown element class 'late'");
    check(
        "out :: A; { B -> out }",
        "t:1: undeclared element 'out': a compound cannot see the elements outside it",
    );
    check("{ elementclass Inner {} } x :: Inner", "t:1: unknown element class 'Inner'");
}

#[test]
fn bad_declarations() {
    check("a :: A;\na :: B", "t:2: redeclaration of element 'a'\nt:1: element 'a' previously declared here");
    check("x/a :: A;\nx :: { a :: B }", "t:2: element 'x/a' is already declared at t:1");
    check("A :: B", "t:1: 'A' is an element class, so it cannot name an element");
    check("x/1 :: A", "t:1: 'x/1' cannot name an element: no part of a name may be all digits");
    check("a :: A; a(1)", "t:1: 'a' is an element, not a class: it takes no configuration here");
    check("{ input :: A }", "t:1: 'input' cannot be declared inside a compound element or group");
}

#[test]
fn bad_connections() {
    check("A, A -> B, B", "t:1: '->' cannot connect several outputs to several inputs: use '=>'");
    check("A, A\n=> B, B, B;", "t:2: cannot connect 2 outputs to 3 inputs");
    check("A [] => [] B", "t:1: only one port list in a connection can be left open, as in '[0,]' or '[]'");
    check("[1] A", "t:1: the connection starts with an input port that nothing leads to");
    check("A [1];", "t:1: expected an arrow after the output port, found ';'");
    check("A [2-0] => B", "t:1: the port range 2-0 runs backwards");
    check("A [$n] -> B", "t:1: syntax error: expected a port number, found '$n'");
    check("A [0 1] -> B", "t:1: syntax error: expected ',' or ']' after a port number, found '1'");
    check("A, -> B", "t:1: syntax error: expected an element after ',', found '->'");
    check("-> A", "t:1: syntax error: expected a declaration or a connection, found '->'");
    check("{ A -> [0] -> B }", "t:1: syntax error: expected an element after the port, found '->'");
}

#[test]
fn ports_of_compounds_and_groups() {
    check("x :: { -> };\nA -> [1] x", "t:1: 'x' has no input 1\nt:1: output 0 of 'x' is not connected");
    check("A -> {\n}\n", "t:2: '@2' has no input 0");
    check("elementclass G {\n[1] -> A }", "t:2: 'G' uses input 1 but not input 0");
    check("elementclass G { A -> input }", "t:1: in 'G', 'input' can only start a connection");
    check("A => [0] ([0] -> B; [1] -> C)", "t:1: input 1 of the group is not connected");
    check("A -> (-> B) -> C", "t:1: the group has no output 0");
    check("(-> B)", "t:1: the connection starts with an input port that nothing leads to");
}

#[test]
fn no_overload_fits() {
    check(
        "elementclass O { $a, KEY $k | A ||\n-> }\no :: O(1);\n",
        "t:4: a compound element cannot be expanded\n\
         t:3: no definition fits 'o', with 1 argument, 0 inputs and 0 outputs\n\
         t:1: 'O' takes ($a, KEY $k), 0 inputs and 0 outputs\n\
         t:2: 'O' takes (), 1 input and 1 output",
    );
}

#[test]
fn bad_parameters_and_definitions() {
    check("{ $a, $a | }", "t:1: '$a' is defined twice in one scope");
    check("{ $a | define($a 1) }", "t:1: '$a' is defined twice in one scope");
    check("{ K $a, K $b | }", "t:1: the keyword K names two parameters");
    check(
        "{ K $a, $b | }",
        "t:1: parameter '$b' is out of order: positional parameters come first, then keywords, then __REST__",
    );
    check("{ $a $b | A }", "t:1: syntax error: expected ',' or '|' after a parameter, found '$b'");
    check("define(a 1)", "t:1: 'a' is not a variable: write define($NAME VALUE)");
    check("elementclass N { A || ... }", "t:1: '...' has nothing to extend: there is no earlier class 'N'");
    check("elementclass A { ... }", "t:1: '...' must come last, after a definition and '||'");
    check("{ A || ... }", "t:1: '...' can only be used in an 'elementclass' statement");
}

#[test]
fn what_is_left_open_is_named_with_its_start() {
    check("A(\")\n\n", "t:3: the '(' at t:1 is never closed; check its parentheses and quotes");
    check("{\nA\n", "t:3: syntax error: expected '}' to close the bracket at t:1, found the end of the file");
    check(
        "A -> /* B\n",
        "t:2: syntax error: expected an element after the arrow, \
         found the end of the file (the comment opened at t:1 is never closed)",
    );
}

#[test]
fn parsing_resumes_after_an_error() {
    check(
        "A -> ? -> B(;)\n# note\na :: A; x :: { -> ! }\na -> \u{a0}x; Nothing()",
        "t:1: syntax error: expected an element after the arrow, found '?'\n\
         t:3: syntax error: expected a declaration or a connection, found '!'\n\
         t:4: syntax error: expected an element after the arrow, found the character U+00A0\n\
         t:4: unknown element class 'Nothing'",
    );
    check(
        "# a note\nA",
        "t:1: syntax error: expected a declaration or a connection, \
         found '#', which only starts a line directive (comments use '//')",
    );
}
