//! Does in one pass what the elements after a FromDevice would each do in a pass of their own.
//!
//! The elements say what that is, through `Element::fuse`. Their row may include one route table, and after it an
//! ARPQuerier, whose last answers are remembered. A frame is changed only once it is known to pass them all.
//! The first that does not, and those after it in its batch, go through the elements as if nothing were fused.

mod frame;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::ElementId;
use click::{Batch, Context, Effect, Inlet, Nanos, Packet};

use super::to_device::ToDevice;
use crate::ethernet::ArpQuerier;
use crate::route::RouteTable;
use frame::{Route, Treatment};

/// The end of a row of fused elements.
#[derive(Clone, Copy)]
struct Exit {
    effect: Effect,
    arp: Option<ElementId>,
    inlet: Inlet,
    /// The inlet is a ToDevice's, and so nothing will look at annotations.
    leaves_node: bool,
}

/// What becomes of the frames for one destination.
struct Path {
    /// It is to be looked up again from this time on.
    until: Nanos,
    inlet: Inlet,
    treatment: Treatment,
}

#[derive(Default)]
pub struct Fused {
    /// The router's, when all this was worked out.
    revision: Option<u64>,
    last: Option<Path>,
    /// None if the row is too short to be worth it.
    first: Option<Box<Exit>>,
    /// If the first exit is a route table: the exits after it, by output, as they are needed.
    routed: Option<Vec<Option<Exit>>>,
    /// Spare storage for where runs of frames end, and their inlets.
    runs: Vec<(usize, Inlet)>,
}

impl Exit {
    fn after(cx: &Context, element: ElementId, output: usize, mut effect: Effect) -> Option<Self> {
        let mut inlet = cx.fuse_from(cx.after(element, output)?, &mut effect);
        let is_arp = inlet.input == 0 && cx.element::<ArpQuerier>(inlet.element).is_some();
        let arp =
            (is_arp && effect.is_stripped && !cx.takes_one_at_a_time(inlet.element)).then_some(inlet.element);
        if let Some(arp) = arp {
            inlet = cx.after(arp, 0)?;
        }
        let leaves_node =
            arp.is_some() && cx.element::<ToDevice>(inlet.element).is_some_and(|device| !device.copies);
        effect.is_checked.then_some(Self { effect, arp, inlet, leaves_node })
    }
}

impl Fused {
    /// For the elements after the one that is running.
    #[cold]
    fn new(cx: &Context) -> Self {
        let first = Exit::after(cx, cx.id(), 0, Effect::NONE);
        let table = first
            .filter(|exit| exit.arp.is_none())
            .and_then(|exit| cx.element::<RouteTable>(exit.inlet.element));
        let routed = table.filter(|table| !table.is_large()).map(|_| Vec::new());
        Self {
            revision: Some(cx.revision()),
            last: None,
            first: first.map(Box::new),
            routed,
            runs: Vec::new(),
        }
    }

    /// Sends on the first frames of `batch`, as many as the fused elements would pass. The rest stay.
    #[inline]
    pub fn push(&mut self, cx: &mut Context, batch: &mut Batch, timestamp: Nanos) {
        if self.revision != Some(cx.revision()) {
            *self = Self::new(cx);
        }
        let mut end = 0;
        while let Some((len, inlet)) = self.treat_run(cx, &mut batch[end..], timestamp) {
            if len == batch.len() {
                return cx.push_into(inlet, batch);
            }
            end += len;
            self.runs.pop_if(|(_, last)| *last == inlet);
            self.runs.push((end, inlet));
        }
        if end > 0 {
            self.push_runs(cx, batch, end);
        }
    }

    #[inline(never)]
    fn push_runs(&mut self, cx: &mut Context, batch: &mut Batch, treated: usize) {
        let (mut run, mut start) = (cx.pool().batch(), 0);
        let mut frames = batch.drain_first(treated);
        for (end, inlet) in self.runs.drain(..) {
            run.extend(frames.by_ref().take(end - start));
            cx.push_into(inlet, &mut run);
            start = end;
        }
        cx.pool().recycle(run);
    }

    /// Treats the first frames, as many as go the same way, if there are any.
    #[inline(always)]
    fn treat_run(&mut self, cx: &Context, frames: &mut [Packet], timestamp: Nanos) -> Option<(usize, Inlet)> {
        let (packet, destination) = frame::ip_packet(frames.first()?)?;
        if !self
            .last
            .as_ref()
            .is_some_and(|last| last.treatment.destination() == destination && cx.now() < last.until)
        {
            self.last = self.find_path(cx, packet, destination);
        }
        let path = self.last.as_ref()?;
        let len = path.treatment.apply(frames, timestamp);
        (len > 0).then_some((len, path.inlet))
    }

    #[inline(never)]
    fn find_path(&mut self, cx: &Context, packet: &[u8], destination: Ipv4Addr) -> Option<Path> {
        let first = self.first.as_deref()?;
        let (exit, next_hop, is_by_flow) = match &mut self.routed {
            Some(exits) => {
                let found =
                    cx.element::<RouteTable>(first.inlet.element)?.find(cx, destination, || packet)?;
                let output = found.output as usize;
                if !matches!(exits.get(output), Some(Some(_))) {
                    exits.resize(exits.len().max(output + 1), None);
                    exits[output] = Exit::after(
                        cx,
                        first.inlet.element,
                        output,
                        Effect { is_routed: true, ..first.effect },
                    );
                }
                (exits[output].as_ref()?, found.next_hop, found.is_by_flow)
            }
            None => (first, destination, false),
        };
        let (header, until) = match exit.arp {
            Some(arp) => cx
                .element::<ArpQuerier>(arp)?
                .header_for(cx, next_hop)
                .map(|(header, until)| (Some(header), until))?,
            None => (None, Nanos::MAX),
        };
        let route = Route { destination, next_hop, is_by_flow };
        let treatment = Treatment::new(&exit.effect, route, header, exit.leaves_node)?;
        Some(Path { until: if is_by_flow { 0 } else { until }, inlet: exit.inlet, treatment })
    }
}
