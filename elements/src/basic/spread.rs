//! Elements that spread packets over their outputs.

use core::cell::Cell;

use click::{Context, Element, Packet, Ports, Verdict, element};

element! {
    /// Sends packets to its outputs in turn.
    pub static ROUND_ROBIN_SWITCH = "RoundRobinSwitch" for RoundRobinSwitch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        new: |_| Ok(RoundRobinSwitch { next: Cell::new(0) }),
    }
}

struct RoundRobinSwitch {
    next: Cell<usize>,
}

impl Element for RoundRobinSwitch {
    #[inline]
    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        let output = self.next.get();
        self.next.set(if output + 1 == cx.outputs() { 0 } else { output + 1 });
        Verdict::To(output)
    }
}

element! {
    /// Chooses each packet's output by a hash of some of its bytes. A packet that lacks them goes to output 0.
    pub static HASH_SWITCH = "HashSwitch" for HashSwitch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        args: {
            /// Where the bytes start.
            required offset: u32;
            /// How many there are.
            required length: u32;
        },
        new: |_| match length {
            0 => Err("LENGTH: must be at least 1".into()),
            _ => Ok(HashSwitch { offset: offset as usize, length: length as usize }),
        },
    }
}

struct HashSwitch {
    offset: usize,
    length: usize,
}

impl Element for HashSwitch {
    /// The hash is weak, but sends each packet where Click does.
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let bytes = packet.data().get(self.offset..self.offset + self.length).unwrap_or_default();
        let sum: usize = bytes.iter().copied().map(usize::from).sum();
        let hash = if matches!(cx.outputs(), 2 | 4 | 8) { sum ^ (sum >> 4) } else { sum };
        Verdict::To(hash % cx.outputs())
    }
}
