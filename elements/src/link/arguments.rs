//! The settings of a link, as the arguments of an element.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{FromArg, Interval, Scope};
use click::{IpPrefix, MILLISECOND, text};

use super::{BurstLoss, CodelSettings, Distribution, Qdisc, Trace, Weight};

/// A number from 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Chance(pub f64);

impl FromArg for Chance {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let chance = Some(f64::from_arg(text, scope)?).filter(|chance| (0.0..=1.0).contains(chance));
        chance.map(Self).ok_or_else(|| format!("{text} is not between 0 and 1"))
    }
}

impl FromArg for Distribution {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        match text {
            "uniform" => Ok(Self::Uniform),
            "normal" => Ok(Self::Normal),
            "pareto" => Ok(Self::Pareto),
            _ => Err(format!("expected uniform, normal or pareto, not '{text}'")),
        }
    }
}

impl FromArg for BurstLoss {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        match Vec::<Chance>::from_arg(text, scope)?[..] {
            [p, r] => Ok(Self { p: p.0, r: r.0, bad: 1.0, good: 0.0 }),
            [p, r, bad, good] => Ok(Self { p: p.0, r: r.0, bad: bad.0, good: good.0 }),
            _ => Err(format!("expected P R, or P R BAD GOOD, not '{text}'")),
        }
    }
}

impl FromArg for Trace {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let times = Vec::<u32>::from_arg(text, scope)?;
        if !times.is_sorted() || times.last().is_none_or(|&last| last == 0) {
            return Err("the times must be in order, and the last above 0".into());
        }
        Ok(Self { file: String::new(), times_ms: times.into() })
    }
}

/// The name of a discipline, and then any `KEY=VALUE`.
impl FromArg for Qdisc {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (name, options) = text::first_word(text);
        let codel = CodelSettings { target_ns: 5 * MILLISECOND, interval_ns: 100 * MILLISECOND, ecn: true };
        let mut qdisc = match name {
            "fifo" => Self::Fifo,
            "red" => Self::Red { min: None, max: None, probability: 0.1, ecn: true },
            "codel" => Self::Codel(codel),
            "fq_codel" => Self::FqCodel(codel),
            "wf2q" => Self::Wf2q { weights: Vec::new() },
            _ => return Err(format!("expected fifo, red, codel, fq_codel or wf2q, not '{name}'")),
        };
        for option in text::split_words(options) {
            let (key, value) =
                option.split_once('=').ok_or_else(|| format!("expected KEY=VALUE, not '{option}'"))?;
            set_option(&mut qdisc, key, value, scope).map_err(|problem| format!("{key}: {problem}"))?;
        }
        Ok(qdisc)
    }
}

fn set_option(qdisc: &mut Qdisc, key: &str, value: &str, scope: &Scope) -> Result<(), String> {
    match (qdisc, key) {
        (Qdisc::Red { min, .. }, "min") => *min = FromArg::from_arg(value, scope)?,
        (Qdisc::Red { max, .. }, "max") => *max = FromArg::from_arg(value, scope)?,
        (Qdisc::Red { probability, .. }, "probability") => *probability = Chance::from_arg(value, scope)?.0,
        (Qdisc::Red { ecn, .. }, "ecn") => *ecn = bool::from_arg(value, scope)?,
        (Qdisc::Codel(codel) | Qdisc::FqCodel(codel), "ecn") => codel.ecn = bool::from_arg(value, scope)?,
        (Qdisc::Codel(codel) | Qdisc::FqCodel(codel), "target") => {
            codel.target_ns = Interval::from_arg(value, scope)?.0;
        }
        (Qdisc::Codel(codel) | Qdisc::FqCodel(codel), "interval") => {
            codel.interval_ns = Interval::from_arg(value, scope)?.0;
        }
        (Qdisc::Wf2q { weights }, _) => {
            let port = key.parse().ok();
            let prefixes = if port.is_some() { Vec::new() } else { [IpPrefix::from_arg(key, scope)?].into() };
            let weight = Some(u32::from_arg(value, scope)?).filter(|&weight| weight > 0);
            weights.push(Weight {
                of: key.into(),
                weight: weight.ok_or("a weight is at least 1")?,
                port,
                prefixes,
            });
        }
        _ => return Err("this discipline has no such option".into()),
    }
    Ok(())
}
