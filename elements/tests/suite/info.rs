//! AddressInfo and PortInfo, seen through the patterns that use their names.

use click::harness::Harness;

/// What `pattern` compiles to in a compound, with names defined outside and inside it.
fn program(outside: &str, inside: &str, pattern: &str) -> Result<String, String> {
    let config = format!("box :: {{ Idle -> c :: IPClassifier({pattern}) -> Idle; {inside} }}; {outside}");
    Harness::new(&elements::registry(), &config)?.read("box/c.program")
}

#[test]
fn a_name_stands_for_the_kind_of_value_that_is_needed() {
    let names = "AddressInfo(lan 10.1.2.3/16 2:0:0:0:0:7, ten 10.0.0.0/8);
                 PortInfo(game 7000/udp play # a comment, game 7001/tcp, www 8080)";
    for (named, literal) in [
        ("src lan", "src 10.1.2.3"),
        ("src net lan", "src 10.1.0.0/16"),
        ("src lan:ipnet", "src 10.1.0.0/16"),
        ("dst lan:bcast", "dst 10.1.255.255"),
        ("dst lan:gw", "dst 10.1.0.1"),
        ("src ether lan", "src ether 2:0:0:0:0:7"),
        ("src ten", "src 10.0.0.0/8"),
        ("udp port play", "udp port 7000"),
        ("tcp port game", "tcp port 7001"),
        ("www", "port 8080"),
    ] {
        assert_eq!(program(names, "", named).unwrap(), program("", "", literal).unwrap(), "{named}");
    }
}

#[test]
fn names_belong_to_their_compound() {
    let shadowed = program("AddressInfo(a 1.1.1.1)", "AddressInfo(a 2.2.2.2)", "a");
    assert_eq!(shadowed.unwrap(), program("", "", "2.2.2.2").unwrap());
    let hidden = program("other :: { AddressInfo(a 1.1.1.1) }", "", "a");
    assert!(hidden.unwrap_err().contains("unknown word 'a'"));
}

#[test]
fn bad_definitions_are_refused() {
    for (names, cause) in [
        ("AddressInfo(a)", "expected an address after 'a'"),
        ("AddressInfo(a 1.2.3.400)", "not '1.2.3.400'"),
        ("AddressInfo(a 2001:db8::/129)", "not '2001:db8::/129'"),
        ("PortInfo(p 70000)", "p: 70000 is not between 0 and 65535"),
        ("PortInfo(p 7/icmp)", "tcp or udp, not 'icmp'"),
    ] {
        let error = program(names, "", "-").unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
