//! Changes to a text that changes of single bytes would seldom come to.

use click::Random;

use crate::rig::REGISTRY;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "-1", "31", "32", "33", "64", "127", "128", "255", "256", "32768", "65535", "65536", "2147483647",
    "-2147483648", "4294967295", "4294967296", "9223372036", "18446744073", "9223372036854775807",
    "-9223372036854775808", "18446744073709551615", "0.5", "1e-9", "1e308", "é",
];

const OTHER_VALUES: &[&str] =
    &["true", "false", "1ms", "1Gbps", "10.0.0.2", "10.0.0.0/8", "fd00::2", "eth1", "e", "e.config", "-"];

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> Option<T> {
    choices.get(random.next_u64() as usize % choices.len().max(1)).copied()
}

pub fn text(text: &str, random: &mut Random) -> Option<String> {
    match random.next_u64() % 3 {
        0 => with_extreme_number(text, random),
        1 => with_keyword(text, random),
        _ => with_handler_call(text, random),
    }
}

fn value(random: &mut Random) -> Option<&'static str> {
    let values = pick(random, &[NUMBERS, OTHER_VALUES])?;
    pick(random, values)
}

fn with_extreme_number(text: &str, random: &mut Random) -> Option<String> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    let (at, _) = pick(random, &Vec::from_iter(text.match_indices(is_digit)))?;
    let (before, after) = (text[..at].trim_end_matches(is_digit), text[at..].trim_start_matches(is_digit));
    Some([before, pick(random, NUMBERS)?, after].concat())
}

/// Gives an element one more of its class's arguments.
fn with_keyword(text: &str, random: &mut Random) -> Option<String> {
    let (open, _) = pick(random, &Vec::from_iter(text.match_indices('(')))?;
    let class = REGISTRY.get(text[..open].rsplit(|letter: char| !letter.is_alphanumeric()).next()?)?;
    let keyword = pick(random, &Vec::from_iter(class.args))?.keyword();
    let (before, after) = text.split_at(open + text[open..].find(')')?);
    let comma = if before.ends_with('(') { "" } else { ", " };
    Some(format!("{before}{comma}{keyword} {}{after}", value(random)?))
}

/// For a text that starts with a class, as `configs::run_element` takes it.
fn with_handler_call(text: &str, random: &mut Random) -> Option<String> {
    let class = REGISTRY.get(text.split_once('(')?.0)?;
    let handlers = class.handlers.iter().map(|handler| handler.name).filter(|name| !name.starts_with('_'));
    Some(format!("{text}\0{} {}", pick(random, &Vec::from_iter(handlers))?, value(random)?))
}
