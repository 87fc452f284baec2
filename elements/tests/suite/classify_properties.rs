//! The compiled classifiers agree with a naive reading of their patterns, and no text makes them panic.

use crate::support::seeded;
use click::harness::Harness;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// A pattern's text, and whether each packet of the case matches it.
type Judged = (String, Vec<bool>);

/// Few values, so that tests overlap, repeat and contradict each other.
fn byte() -> impl Strategy<Value = u8> {
    select(&[0, 1, 6, 17, 0x81][..])
}

fn judge(text: String, packets: &[Vec<u8>], holds: impl Fn(&[u8]) -> bool) -> Judged {
    (text, packets.iter().map(|packet| holds(packet)).collect())
}

fn combine(text: String, parts: &[Judged], holds: impl Fn(&[bool]) -> bool) -> Judged {
    let results = |packet: usize| parts.iter().map(|part| part.1[packet]).collect::<Vec<_>>();
    (text, (0..parts[0].1.len()).map(|packet| holds(&results(packet))).collect())
}

fn byte_pattern(packets: Vec<Vec<u8>>) -> impl Strategy<Value = Judged> {
    let masked = vec((byte(), select(&[0xff, 0xff, 0x0f, 0x80, 0][..])), 1..4);
    let clause = (any::<bool>(), 0..6usize, masked).prop_map(move |(negated, offset, bytes)| {
        let (value, mask): (String, String) =
            bytes.iter().map(|(value, mask)| (format!("{value:02x}"), format!("{mask:02x}"))).unzip();
        judge(format!("{}{offset}/{value}%{mask}", if negated { "!" } else { "" }), &packets, |packet| {
            let agrees = |(&(value, mask), at): (&(u8, u8), usize)| {
                mask == 0 || packet.get(at).is_some_and(|byte| (byte ^ value) & mask == 0)
            };
            bytes.iter().zip(offset..).all(agrees) != negated
        })
    });
    vec(clause, 1..4).prop_map(|clauses| {
        let text = clauses.iter().map(|clause| clause.0.as_str()).collect::<Vec<_>>().join(" ");
        combine(text, &clauses, |results| !results.contains(&false))
    })
}

fn ip_packet() -> impl Strategy<Value = Vec<u8>> {
    (byte(), byte(), prop::bool::weighted(0.2), vec(byte(), 0..6)).prop_map(
        |(ttl, protocol, is_later, payload)| {
            [&[0x45, 0, 0, 0, 0, 0, 0, is_later.into(), ttl, protocol], &[0; 10][..], &payload].concat()
        },
    )
}

fn ip_primitive(packets: Vec<Vec<u8>>) -> impl Strategy<Value = Judged> {
    // The words, the protocols that they imply, and the field's offset and length.
    let fields: &[(&str, &[u8], usize, usize)] = &[
        ("ip ttl", &[], 8, 1),
        ("ip proto", &[], 9, 1),
        ("ip[8:2]", &[], 8, 2),
        ("src port", &[6, 17], 20, 2),
        ("dst tcp port", &[6], 22, 2),
        ("icmp type", &[1], 20, 1),
        ("udp[4]", &[17], 24, 1),
    ];
    let relation = select(&["==", "==", "!=", "<", "<=", ">", ">="][..]);
    (select(fields), relation, byte()).prop_map(move |((words, protocols, offset, len), relation, value)| {
        judge(format!("{words} {relation} {value}"), &packets, |packet| {
            let applies = protocols.is_empty() || (protocols.contains(&packet[9]) && packet[7] == 0);
            if (relation, value) == (">=", 0) {
                return applies;
            }
            let Some(bytes) = packet.get(offset..offset + len).filter(|_| applies) else { return false };
            let field = bytes.iter().fold(0, |field, &byte| field << 8 | u32::from(byte));
            match field.cmp(&value.into()) {
                std::cmp::Ordering::Less => ["!=", "<", "<="].contains(&relation),
                std::cmp::Ordering::Equal => ["==", "<=", ">="].contains(&relation),
                std::cmp::Ordering::Greater => ["!=", ">", ">="].contains(&relation),
            }
        })
    })
}

fn ip_pattern(packets: Vec<Vec<u8>>) -> impl Strategy<Value = Judged> {
    ip_primitive(packets).prop_recursive(3, 12, 3, |inner| {
        (0..4, vec(inner, 3)).prop_map(|(form, parts)| {
            let [a, b, c] = [0, 1, 2].map(|index| &parts[index].0);
            match form {
                0 => combine(format!("not {a}"), &parts, |is| !is[0]),
                1 => combine(format!("({a} and {b})"), &parts, |is| is[0] && is[1]),
                2 => combine(format!("({a} or {b} and {c})"), &parts, |is| is[0] || (is[1] && is[2])),
                _ => combine(format!("({a} ? {b} : {c})"), &parts, |is| if is[0] { is[1] } else { is[2] }),
            }
        })
    })
}

fn case<S: Strategy<Value = Judged>>(
    packet: impl Strategy<Value = Vec<u8>>,
    pattern: fn(Vec<Vec<u8>>) -> S,
) -> impl Strategy<Value = (Vec<Vec<u8>>, Vec<Judged>)> {
    vec(packet, 40).prop_flat_map(move |packets| (Just(packets.clone()), vec(pattern(packets), 1..8)))
}

fn check(elements: &str, packets: &[Vec<u8>], patterns: &[Judged]) {
    let texts: Vec<_> = patterns.iter().map(|pattern| pattern.0.as_str()).collect();
    let sinks: Vec<_> = (0..patterns.len()).map(|device| format!("ToDevice({device})")).collect();
    let config = format!("FromDevice(0) -> {elements}({}) => {}", texts.join(","), sinks.join(","));
    let mut node = Harness::new(&elements::registry(), &config).unwrap();
    node.receive(0, packets);
    for output in 0..patterns.len() {
        let goes_here = |&index: &usize| patterns.iter().position(|pattern| pattern.1[index]) == Some(output);
        let expected: Vec<_> =
            (0..packets.len()).filter(goes_here).map(|index| packets[index].clone()).collect();
        assert_eq!(node.frames(output), expected, "output {output} of {config}");
    }
}

const WORDS: &str = "src dst and or not ! && || & == != < >= ? : ( ) [ ] ip transp tcp icmp ether \
    host net mask port proto type opt frag syn echo eth0 0 3 0:4 65535:1 4294967295 -1 \
    10.0.0.0/8 1:2:3:4:5:6 é 0/ 65534/ ff ?0 % - allow";

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn classifier_agrees_with_its_patterns((packets, patterns) in case(vec(byte(), 0..9), byte_pattern)) {
        check("Classifier", &packets, &patterns);
    }

    #[test]
    fn ip_classifier_agrees_with_its_patterns((packets, patterns) in case(ip_packet(), ip_pattern)) {
        check("MarkIPHeader -> IPClassifier", &packets, &patterns);
    }

    #[test]
    fn any_text_works_or_is_refused(
        texts in vec(vec((select(WORDS.split(' ').collect::<Vec<_>>()), select(&[" ", " ", ""][..])), 1..7), 10),
        packet in ip_packet(),
    ) {
        for (words, class) in texts.iter().zip(["IPClassifier", "Classifier", "IPFilter"].iter().cycle()) {
            let text: String = words.iter().flat_map(|&(word, space)| [word, space]).collect();
            let config = format!("FromDevice(0) -> MarkIPHeader -> {class}({text}) -> Discard");
            match Harness::new(&elements::registry(), &config) {
                Ok(mut node) => {
                    node.receive(0, &[&packet]);
                    prop_assert_eq!(node.drops().len(), 1);
                }
                Err(problem) => prop_assert!(problem.starts_with("test.click:1: "), "{}", problem),
            }
        }
    }
}
