use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;

use click::args::{FromArg, Scope};
use click::{Batch, Context, Element, MAX_PACKET, Packet, Ports, element};

use crate::support::settings;

element! {
    /// Copies bytes from the packets on port 0 into the same places of the packets on port 1.
    ///
    /// Each input leads to the output of its number. Nothing is pasted before something was copied, and a range that
    /// does not fit a packet is left out.
    pub static CLIPBOARD = "Clipboard" for Clipboard {
        inputs: Ports::AGNOSTIC.between(2, 2),
        outputs: Ports::AGNOSTIC.between(2, 2),
        traits: [PairedPorts],
        args: {
            /// Each is `OFFSET/LENGTH`.
            rest ranges: Vec<Clip>;
        },
        new: |setup| {
            if ranges.iter().map(|clip| clip.len).sum::<usize>() > MAX_PACKET {
                return Err(format!("the ranges hold more than {MAX_PACKET} bytes"));
            }
            // The order of packets on its two ports matters, though their paths never meet.
            setup.require_lockstep();
            Ok(Clipboard(ranges.into()))
        },
    }
}

struct Clip {
    offset: usize,
    len: usize,
    /// Empty until the first copy.
    bytes: Vec<u8>,
}

impl FromArg for Clip {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (offset, len) =
            text.split_once('/').ok_or_else(|| format!("expected OFFSET/LENGTH, not '{text}'"))?;
        let (offset, len) = (u16::from_arg(offset, scope)?.into(), u16::from_arg(len, scope)?.into());
        Ok(Self { offset, len, bytes: Vec::new() })
    }
}

struct Clipboard(RefCell<Vec<Clip>>);

impl Clipboard {
    fn copy_or_paste(&self, port: usize, packets: &mut [Packet]) {
        for packet in packets {
            for clip in self.0.borrow_mut().iter_mut() {
                match packet.data_mut().get_mut(clip.offset..clip.offset + clip.len) {
                    Some(place) if port == 0 => {
                        clip.bytes.clear();
                        clip.bytes.extend_from_slice(place);
                    }
                    Some(place) => place[..clip.bytes.len()].copy_from_slice(&clip.bytes),
                    None => {}
                }
            }
        }
    }
}

impl Element for Clipboard {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        self.copy_or_paste(input, batch);
        cx.push(input, batch);
    }

    fn pull(&self, cx: &mut Context, output: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(output, limit, batch);
        self.copy_or_paste(output, &mut batch[start..]);
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.0.swap(&fresh.0))
    }
}
