use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{ElementId, Raw};
use click::{Context, Element, MAX_TICKETS, Ports, Setup, USUAL_TICKETS, element, text, value};

element! {
    /// Sets how often elements' tasks run in relation to each other, while several have work. Their `tickets`
    /// handlers give the share times 1024.
    ///
    /// One outside a compound overrides one inside it.
    pub static SCHEDULE_INFO = "ScheduleInfo" for ScheduleInfo {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// Each is `ELEMENT SHARE`. The usual share is 1 and the greatest 32. With 0 the task never runs.
            rest shares: Vec<Raw>;
        },
        new: |setup| {
            // The first offer counts, and outer elements are configured first.
            let faults = shares.iter().rev().filter_map(|Raw(share)| offer(setup, share).err()).collect();
            Ok(ScheduleInfo { faults })
        },
    }
}

struct ScheduleInfo {
    /// Click only complains of these.
    faults: Vec<String>,
}

fn offer(setup: &mut Setup, argument: &str) -> Result<(), String> {
    let (name, share) = text::first_word(argument);
    let share = value::real(share).filter(|share| *share >= 0.0);
    let share = share.ok_or_else(|| format!("expected 'ELEMENT SHARE', not '{argument}'"))?;
    if let Ok(element) = setup.parse::<ElementId>(name) {
        setup.offer_tickets(element, ((share * f64::from(USUAL_TICKETS) + 0.5) as u16).min(MAX_TICKETS));
    }
    Ok(())
}

impl Element for ScheduleInfo {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.faults.iter().rev().for_each(|fault| cx.log(&format!("{}: {fault}", cx.name())));
        Ok(())
    }
}
