//! A learning switch with VLANs (IEEE 802.1Q).

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{RefCell, RefMut};
use core::slice;

use click::args::{FromArg, Scope};
use click::{Batch, Context, Element, Packet, Ports, SECOND, element, text};
use vale::{Destination, FILTERED, Forwarding, Learning};

use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;
use crate::vlan::TAG;

const ID_MASK: u16 = 0xfff;

element! {
    /// A learning switch that keeps VLANs apart. Input N and output N are port N.
    ///
    /// A frame leaves without a tag where its VLAN is the port's untagged one, and with a tag elsewhere. Each VLAN
    /// learns up to 65,536 stations, and remembers a silent one for 300 seconds.
    pub static VLAN_SWITCH = "VLANSwitch" for VlanSwitch {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH.at_least(0),
        traits: [Stateful],
        args: {
            /// One for each port: its untagged VLAN, and then those that it carries with tags, or `all`. So `10` is
            /// an access port, and `1 10 20` a trunk. `blocked` is a port that neither receives nor sends.
            rest ports: Vec<Port>;
        },
        new: |setup| {
            if [setup.inputs(), setup.outputs()] != [ports.len(); 2] {
                return Err(format!("{0} ports need {0} inputs and as many outputs", ports.len()));
            }
            Ok(VlanSwitch { ports, vlans: RefCell::default() })
        },
        handlers: {
            /// A line for each station that it has learnt: its address, its port and its VLAN.
            read table: |switch, cx| switch.table(cx);
        },
    }
}

#[derive(Default, PartialEq)]
struct Port {
    /// 0 if it is blocked.
    untagged: u16,
    tagged: Vec<u16>,
    tags_all: bool,
}

impl FromArg for Port {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let id = |word: &str| {
            let id = Some(u16::from_arg(word, scope)?).filter(|id| (1..ID_MASK).contains(id));
            id.ok_or_else(|| format!("VLAN {word} is not between 1 and 4094"))
        };
        Ok(match text::first_word(text) {
            ("blocked", "") => Self::default(),
            (untagged, "all") => Self { untagged: id(untagged)?, tagged: Vec::new(), tags_all: true },
            (untagged, tagged) => {
                let tagged = tagged.split_whitespace().map(id).collect::<Result<_, _>>()?;
                Self { untagged: id(untagged)?, tagged, tags_all: false }
            }
        })
    }
}

impl Port {
    fn carries(&self, vlan: u16) -> bool {
        self.untagged != 0 && (vlan == self.untagged || self.tags_all || self.tagged.contains(&vlan))
    }
}

struct VlanSwitch {
    ports: Vec<Port>,
    /// In order.
    vlans: RefCell<Vec<(u16, Learning)>>,
}

/// Returns the tag's control information, which is 0 if it had none.
fn remove_tag(frame: &mut Packet) -> Option<u16> {
    if EthernetHeader::view(frame.data())?.ethertype != EthernetHeader::VLAN {
        return Some(0);
    }
    let control = u16::from_be_bytes(*frame.data().get(TAG)?.last_chunk()?);
    frame.data_mut().copy_within(..TAG.start, TAG.len());
    frame.strip(TAG.len());
    Some(control)
}

impl VlanSwitch {
    fn learning(&self, cx: &Context, vlan: u16) -> RefMut<'_, Learning> {
        RefMut::map(self.vlans.borrow_mut(), |vlans| {
            let place = vlans.binary_search_by_key(&vlan, |&(id, _)| id).unwrap_or_else(|place| {
                vlans.insert(place, (vlan, Learning::new(300 * SECOND, 1 << 16, cx.node().stations.clone())));
                place
            });
            &mut vlans[place].1
        })
    }

    fn table(&self, cx: &Context) -> String {
        let mut text = String::new();
        for (vlan, learning) in self.vlans.borrow().iter() {
            text.extend(
                learning.stations(cx.now()).into_iter().map(|(mac, port)| format!("{mac} {port} {vlan}\n")),
            );
        }
        text
    }

    fn forward(&self, cx: &mut Context, input: usize, mut frame: Packet) {
        let Some(mut control) = remove_tag(&mut frame) else { return cx.drop_packet(frame, BAD_HEADER) };
        if control & ID_MASK == 0 {
            control |= self.ports[input].untagged;
        }
        let (vlan, mut destination) = (control & ID_MASK, [Destination::Drop]);
        if self.ports[input].carries(vlan) {
            self.learning(cx, vlan).lookup(cx.now(), input as u32, slice::from_ref(&frame), &mut destination);
        }
        let is_way_on =
            |output: usize| output != input && self.ports.get(output).is_some_and(|port| port.carries(vlan));
        match destination[0] {
            Destination::Port(output) if is_way_on(output as usize) => {
                self.send(cx, output as usize, control, frame);
            }
            Destination::Flood => {
                frame.set_flooded(true);
                for output in (0..self.ports.len()).filter(|&output| is_way_on(output)) {
                    if let Some(copy) = cx.duplicate(&frame) {
                        self.send(cx, output, control, copy);
                    }
                }
                cx.consume(frame);
            }
            _ if frame.flooded() => cx.consume(frame),
            _ => cx.drop_packet(frame, FILTERED),
        }
    }

    fn send(&self, cx: &mut Context, output: usize, control: u16, mut frame: Packet) {
        if control & ID_MASK != self.ports[output].untagged {
            if let Err(reason) = cx.extend(&mut frame, TAG.len(), 0) {
                return cx.drop_packet(frame, reason);
            }
            let bytes = frame.data_mut();
            bytes.copy_within(TAG.len()..TAG.end, 0);
            bytes[TAG].copy_from_slice([EthernetHeader::VLAN, control].map(u16::to_be_bytes).as_flattened());
        }
        frame.mark_mac(0);
        cx.push_one(output, frame);
    }
}

impl Element for VlanSwitch {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        batch.drain().for_each(|frame| self.forward(cx, input, frame));
    }

    fn node_changed(&self, _: &mut Context) {
        self.vlans.borrow_mut().clear();
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.ports == self.ports) {
            for (vlan, learning) in old.vlans.borrow_mut().iter_mut() {
                self.learning(cx, *vlan).take_state(learning);
            }
        }
    }
}
