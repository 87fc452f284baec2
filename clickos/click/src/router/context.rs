//! What an element can do while it runs, apart from using its ports.

use alloc::boxed::Box;
use alloc::string::String;
use core::any::Any;

use super::handlers::{self, Direction};
use super::{State, standard};
use crate::args::{Device, ElementId, Scope};
use crate::graph::Vertex;
use crate::{
    Access, Batch, Class, Credit, Element, Graph, Host, MAX_PACKET, Nanos, NodeInfo, Packet, Platform, Pool,
    Reason, System, reason,
};

/// One call into a router. It always speaks for the element that is running.
pub struct Context<'a> {
    pub(super) graph: &'a Graph,
    pub(super) elements: &'a [Box<dyn Element>],
    pub(super) state: &'a mut State,
    pub(super) pool: &'a mut Pool,
    pub(super) platform: &'a mut dyn Platform,
    now: Nanos,
    pub(super) current: usize,
    /// How many more levels calls may nest; zero or less once the router has given up on a runaway loop.
    pub(super) headroom: isize,
    pub(super) overflows: u32,
}

impl<'a> Context<'a> {
    #[inline]
    pub(super) fn new<'host: 'a>(
        graph: &'a Graph,
        elements: &'a [Box<dyn Element>],
        state: &'a mut State,
        host: Host<'host>,
    ) -> Self {
        let Host { platform, pool, now } = host;
        let headroom = state.limits.depth as isize;
        Self { graph, elements, state, pool, platform, now, current: 0, headroom, overflows: 0 }
    }

    /// Runs `call` as element `index`.
    #[inline(always)]
    pub(super) fn enter<R>(&mut self, index: usize, call: impl FnOnce(&dyn Element, &mut Self) -> R) -> R {
        let caller = core::mem::replace(&mut self.current, index);
        self.headroom -= 1;
        let result = call(&*self.elements[index], self);
        self.headroom += 1;
        self.current = caller;
        result
    }

    /// Gives each runnable task a turn, at most `rounds` times over.
    #[inline]
    pub(super) fn run_tasks(&mut self, rounds: usize) {
        for _ in 0..rounds {
            if !self.state.agenda.has_tasks() {
                break;
            }
            self.state.agenda.start_round();
            while let Some(task) = self.state.agenda.next_task() {
                self.enter(task as usize, |element, cx| element.run_task(cx));
            }
        }
    }

    #[inline]
    pub(super) fn vertex(&self) -> &'a Vertex {
        &self.graph.vertices[self.current]
    }

    pub fn name(&self) -> &'a str {
        &self.graph.config.elements[self.current].name
    }

    pub fn class(&self) -> &'static Class {
        self.graph.classes[self.current]
    }

    #[inline]
    pub fn node(&self) -> &NodeInfo {
        &self.state.node
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { names: &self.state.names, node: &self.state.node, element: self.name(), graph: self.graph }
    }

    /// The router's time. It stands still during a call, and everything due by then may be done.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now
    }

    /// The router's time as a Click timestamp.
    #[inline]
    pub fn timestamp(&self) -> Nanos {
        self.state.node.epoch + self.now
    }

    /// Reads the clock that measurements use. Do so once for a batch, not for each packet.
    pub fn clock(&mut self) -> Nanos {
        self.platform.clock()
    }

    /// Adds a line to the node's log. See [`Setup::require_lockstep`](crate::Setup::require_lockstep).
    pub fn log(&mut self, line: &str) {
        self.platform.log(line);
    }

    /// See [`Platform::print`].
    pub fn print(&mut self, bytes: &[u8]) {
        self.platform.print(bytes);
    }

    /// The machine's files, or the error to give where there are none.
    pub fn system(&mut self) -> Result<&mut dyn System, String> {
        let lack =
            "a Xen guest has no files and no devices of the machine; run this node with `backend: local`";
        self.platform.system().ok_or_else(|| lack.into())
    }

    pub fn id(&self) -> ElementId {
        ElementId(self.current)
    }

    /// Another element, if it is an `E`.
    #[inline]
    pub fn element<E: Element>(&self, id: ElementId) -> Option<&'a E> {
        (self.any_element(id) as &dyn Any).downcast_ref()
    }

    /// Every `E` of the router.
    pub fn elements_of<E: Element>(&self) -> impl Iterator<Item = (ElementId, &'a E)> {
        (0..self.elements.len()).map(ElementId).filter_map(|id| Some((id, self.element(id)?)))
    }

    #[inline]
    pub fn any_element(&self, id: ElementId) -> &'a dyn Element {
        &*self.elements[id.0]
    }

    /// Runs `call` as another element, with its name, ports, timer and drops.
    #[inline]
    pub fn acting_as<R>(&mut self, id: ElementId, call: impl FnOnce(&mut Self) -> R) -> R {
        self.enter(id.0, |_, cx| call(cx))
    }

    /// Records that a handler has changed an argument, for the `config` handler to show.
    pub fn note_argument(&mut self, keyword: &str, value: impl core::fmt::Display) {
        standard::note_argument(self, keyword, &alloc::format!("{value}"));
    }

    /// What this element's `config` handler shows.
    pub fn config(&self) -> String {
        standard::config(self, self.current).into()
    }

    /// Records that a handler has changed all of the arguments.
    pub fn note_config(&mut self, config: String) {
        self.state.configs.insert(self.current, config);
    }

    /// See [`Platform::announce`].
    pub fn announce(&mut self, flow: u32) {
        self.platform.announce(self.name(), flow);
    }

    /// See [`Platform::transmit`].
    #[inline]
    pub fn transmit(&mut self, device: Device, batch: &mut Batch, credited: bool) {
        self.platform.transmit(device.0, batch, credited, self.pool);
    }

    pub fn credit(&mut self, device: Device) -> Credit {
        self.platform.credit(device.0)
    }

    /// See [`Platform::send_to_portal`].
    pub fn send_to_portal(&mut self, portal: usize, packets: &mut Batch) {
        self.platform.send_to_portal(portal, packets, self.pool);
    }

    pub fn receive_from_portal(&mut self, portal: usize, packets: &mut Batch) {
        self.platform.receive_from_portal(portal, packets, self.pool);
    }

    pub fn describe_portal(&mut self, portal: usize) -> String {
        self.platform.describe_portal(portal)
    }

    /// For scratch batches and tags. Make and free packets through the context, which accounts for them.
    #[inline]
    pub fn pool(&mut self) -> &mut Pool {
        self.pool
    }

    /// A new packet holding `data`, due now. A failure is counted as a drop.
    #[inline]
    pub fn packet(&mut self, data: &[u8]) -> Option<Packet> {
        let packet = self.pool.packet(data);
        let mut packet = self.made(packet, data.len())?;
        packet.set_due(self.now);
        Some(packet)
    }

    /// As [`Pool::packets`]. They are due now, and those that cannot be made are counted as drops.
    #[inline(always)]
    pub fn packets(
        &mut self,
        data: &[u8],
        count: usize,
        batch: &mut Batch,
        mut finish: impl FnMut(usize, &mut Packet),
    ) {
        let now = self.now;
        let made = self.pool.packets(
            data,
            count,
            batch,
            #[inline(always)]
            |number, packet| {
                packet.set_due(now);
                finish(number, packet);
            },
        );
        if made < count {
            self.count_drops(shortage(data.len()), (count - made) as u64);
        }
    }

    /// A new packet of `len` zeros that stands for or answers `cause`, and so has its tag and due time.
    pub fn packet_from(&mut self, cause: &Packet, len: usize) -> Option<Packet> {
        let packet = self.pool.zeroed(len);
        let mut packet = self.made(packet, len)?;
        self.pool.inherit(&mut packet, cause);
        Some(packet)
    }

    /// A copy with the same annotations. A failure is counted as a drop.
    pub fn duplicate(&mut self, original: &Packet) -> Option<Packet> {
        let copy = self.pool.duplicate(original);
        self.made(copy, original.len())
    }

    #[inline]
    fn made(&mut self, packet: Option<Packet>, len: usize) -> Option<Packet> {
        if packet.is_none() {
            self.count_drops(shortage(len), 1);
        }
        packet
    }

    /// Lengthens a packet at its front and back, as [`Pool::extend`] does, or says why to drop it.
    #[inline]
    pub fn extend(&mut self, packet: &mut Packet, front: usize, back: usize) -> Result<(), Reason> {
        if self.pool.extend(packet, front, back) {
            Ok(())
        } else {
            Err(shortage(packet.len().saturating_add(front).saturating_add(back)))
        }
    }

    /// Counts packets that were lost without ever having a buffer here.
    pub fn count_drops(&mut self, reason: Reason, packets: u64) {
        if packets > 0 {
            self.state.count_drops(self.current, reason, packets);
        }
    }

    pub fn drop_packet(&mut self, packet: Packet, reason: Reason) {
        self.count_drops(reason, 1);
        self.pool.free(packet);
    }

    pub fn drop_batch(&mut self, batch: &mut Batch, reason: Reason) {
        self.count_drops(reason, batch.len() as u64);
        self.pool.free_batch(batch);
    }

    /// Frees a packet that has arrived where it was going.
    #[inline]
    pub fn consume(&mut self, packet: Packet) {
        self.pool.free(packet);
    }

    /// Has this element's task run soon, once.
    pub fn schedule(&mut self) {
        self.state.agenda.schedule(self.current as u32);
    }

    /// Sets this element's one timer, replacing any earlier setting.
    pub fn set_timer(&mut self, deadline: Nanos) {
        self.state.agenda.set_timer(self.current as u32, Some(deadline));
    }

    pub fn cancel_timer(&mut self) {
        self.state.agenda.set_timer(self.current as u32, None);
    }

    /// Schedules the tasks that pull from this element, because it has something for them again.
    pub fn wake_pullers(&mut self) {
        self.vertex().pullers.iter().for_each(|&task| self.state.agenda.schedule(task));
    }

    /// Schedules the sources that wait for room in this element.
    pub fn wake_pushers(&mut self) {
        self.vertex().pushers.iter().for_each(|&task| self.state.agenda.schedule(task));
    }

    /// Whether this element feeds queues, and all are full. Its class needs `Trait::WaitsForRoom`.
    pub fn downstream_full(&self) -> bool {
        let queues = &self.vertex().queues;
        !queues.is_empty() && queues.iter().all(|&queue| !self.elements[queue as usize].has_room())
    }

    /// Calls a read handler, `ELEMENT.HANDLER [PARAMETER]`, looking for the element from this one's compound
    /// outwards. See [`Setup::require_lockstep`](crate::Setup::require_lockstep).
    pub fn read_handler(&mut self, handler: &str) -> Result<String, String> {
        handlers::read_call(self, Some(self.current), handler)
    }

    /// As `read_handler`, with a parameter that is passed as it is.
    pub fn query_handler(&mut self, handler: &str, parameter: &str) -> Result<String, String> {
        handlers::read(self, Some(self.current), handler, parameter)
    }

    pub fn handler_access(&self, handler: &str) -> Access {
        handlers::access(self, Some(self.current), handler)
    }

    /// `handler` with its element's whole name.
    pub fn handler_name(&self, handler: &str) -> String {
        handlers::full_name(self, Some(self.current), handler)
    }

    pub fn write_handler(&mut self, handler: &str, value: &str) -> Result<(), String> {
        handlers::write(self, Some(self.current), handler, value)
    }

    /// Fails unless `write_handler` would find `handler`.
    pub fn check_write_handler(&self, handler: &str) -> Result<(), String> {
        handlers::find(self, Some(self.current), handler, Direction::Write).map(drop)
    }
}

fn shortage(len: usize) -> Reason {
    if len > MAX_PACKET { reason::MTU } else { reason::OVERLOAD }
}
