//! Changes to JSON that bring in no key, and no text but a few harmless words.

use std::env;

use serde_json::Value;

const INTEGERS: &[u64] = &[0, 1, 2, 3, 4, 64, 255, 9000, 65_535, 1 << 31, u32::MAX as u64, 1 << 62, u64::MAX];
/// The choice that makes an integer the last of those.
pub const LARGEST: u8 = INTEGERS.len() as u8 - 1;
const FRACTIONS: &[f64] = &[0.0, 1e-300, 0.5, 1.0, 2.0, -1.0, 1e300];
const WORDS: &[&str] =
    &["host", "router", "click", "switch", "hub", "removed", "static", "none", "stop", "0.0.0.0/0"];

/// The JSON pointers of all that can be edited, of which the first is the whole.
pub fn places(whole: &Value) -> Vec<String> {
    let mut places = vec![String::new()];
    let mut next = 0;
    while let Some(place) = places.get(next).cloned() {
        match whole.pointer(&place) {
            Some(Value::Array(items)) => places.extend((0..items.len()).map(|at| format!("{place}/{at}"))),
            Some(Value::Object(fields)) => places.extend(fields.keys().map(|key| format!("{place}/{key}"))),
            _ => {}
        }
        next += 1;
    }
    places
}

pub fn edit(whole: &mut Value, place: &str, choice: u8) {
    let Some(value) = whole.pointer_mut(place) else { return };
    change(value, choice.into());
    if env::var_os("FUZZ_REPLAY").is_some() {
        eprintln!("{place} = {:.200}", value.to_string());
    }
}

fn change(value: &mut Value, choice: usize) {
    match value {
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) if number.is_f64() => *value = FRACTIONS[choice % FRACTIONS.len()].into(),
        Value::Number(number) if !number.is_u64() => {
            *value = (INTEGERS[choice % INTEGERS.len()] as i64).wrapping_neg().into()
        }
        Value::Number(_) | Value::Null => *value = INTEGERS[choice % INTEGERS.len()].into(),
        Value::String(_) => *value = WORDS[choice % WORDS.len()].into(),
        Value::Array(items) if !items.is_empty() => match (choice / 2 % items.len(), choice % 2) {
            (at, 0) => drop(items.remove(at)),
            (at, _) => items.push(items[at].clone()),
        },
        _ => *value = Value::Null,
    }
}
