//! Stride scheduling: ports take turns in proportion to their tickets.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;

use click::args::FromArg;
use click::{Access, Batch, Context, Element, Packet, Ports, Setup, Verdict, element};

use crate::support::{numbered, settings};

element! {
    /// Shares pulls among its inputs in proportion to their tickets, by stride scheduling.
    ///
    /// The handlers `tickets0`, `tickets1` and so on read and change each input's tickets. Under `clicknet click`, as
    /// in Click, a pull that finds nothing costs every input a turn, which favours those with more tickets.
    pub static STRIDE_SCHED = "StrideSched" for Strides {
        inputs: Ports::PULL.at_least(1),
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// One number for each input. An input with 0 is never pulled, and more than 32768 count as that.
            rest tickets: Vec<u32>;
        },
        new: |setup| Strides::new(setup, &tickets, setup.inputs(), "input"),
        handlers: {
            /// The tickets.
            read config: |strides, _| strides.show();
        },
    }
}

element! {
    /// Shares packets among its outputs in proportion to their tickets, by stride scheduling.
    ///
    /// The handlers `tickets0`, `tickets1` and so on read and change each output's tickets.
    pub static STRIDE_SWITCH = "StrideSwitch" for Strides {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        args: {
            /// One number for each output. An output with 0 gets nothing, and more than 32768 count as that.
            rest tickets: Vec<u32>;
        },
        new: |setup| Strides::new(setup, &tickets, setup.outputs(), "output"),
        handlers: {
            /// The tickets.
            read config: |strides, _| strides.show();
        },
    }
}

/// The stride of a port with one ticket. Its rounding decides ties, so it is the same as Click's.
const LONGEST_STRIDE: u32 = 1 << 16;
const MAX_TICKETS: u32 = 1 << 15;

#[derive(Clone, Copy)]
struct Client {
    port: usize,
    stride: u64,
    pass: u64,
}

struct Strides {
    tickets: RefCell<Vec<u32>>,
    /// The ports that have tickets, in order of their passes.
    clients: RefCell<Vec<Client>>,
    standalone: bool,
}

impl Strides {
    fn new(setup: &Setup, tickets: &[u32], ports: usize, side: &str) -> Result<Self, String> {
        if tickets.len() != ports {
            return Err(format!("needs tickets for each {side}: {} given, {ports} connected", tickets.len()));
        }
        let tickets: Vec<_> = tickets.iter().map(|&tickets| tickets.min(MAX_TICKETS)).collect();
        let client = |(port, &tickets): (usize, &u32)| {
            let stride = LONGEST_STRIDE.checked_div(tickets)?.into();
            Some(Client { port, stride, pass: stride })
        };
        let mut clients: Vec<_> = tickets.iter().enumerate().filter_map(client).collect();
        clients.sort_unstable_by_key(|client| (client.pass, client.port));
        Ok(Self { tickets: tickets.into(), clients: clients.into(), standalone: setup.node().standalone })
    }

    fn show(&self) -> String {
        self.tickets.borrow().iter().map(u32::to_string).collect::<Vec<_>>().join(", ")
    }

    /// A port keeps its place. One that had no tickets joins a stride behind the first.
    fn set_tickets(&self, port: usize, tickets: u32) {
        let tickets = tickets.min(MAX_TICKETS);
        self.tickets.borrow_mut()[port] = tickets;
        let mut clients = self.clients.borrow_mut();
        let Some(stride) = LONGEST_STRIDE.checked_div(tickets).map(u64::from) else {
            return clients.retain(|client| client.port != port);
        };
        if let Some(client) = clients.iter_mut().find(|client| client.port == port) {
            client.stride = stride;
        } else {
            let pass = clients.first().map_or(0, |first| first.pass) + stride;
            let rank = clients.partition_point(|client| client.pass < pass);
            clients.insert(rank, Client { port, stride, pass });
        }
    }

    fn port_at(&self, rank: usize) -> Option<usize> {
        self.clients.borrow().get(rank).map(|client| client.port)
    }

    /// Each port that was tried takes a stride, and goes ahead of those that it draws level with.
    fn advance(&self, tried: usize) {
        let mut clients = self.clients.borrow_mut();
        // A pull may have led to a handler that took tickets away.
        for last in (0..tried.min(clients.len())).rev() {
            let pass = clients[0].pass + clients[0].stride;
            clients[0].pass = pass;
            let overtaking = clients[last + 1..].partition_point(|client| client.pass < pass);
            clients[..=last + overtaking].rotate_left(1);
        }
    }
}

impl Element for Strides {
    fn process(&self, _: &mut Context, _: &mut Packet) -> Verdict {
        let output = self.port_at(0).unwrap_or(usize::MAX);
        self.advance(1);
        Verdict::To(output)
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        for _ in 0..limit {
            let mut inputs = (0..).map_while(|rank| self.port_at(rank));
            match inputs.position(|input| cx.pull(input, 1, batch) == 1) {
                Some(rank) => self.advance(rank + 1),
                None if self.standalone => return self.advance(usize::MAX),
                None => return,
            }
        }
    }

    fn extra_handlers(&self) -> Vec<(String, Access)> {
        numbered::handlers("tickets", self.tickets.borrow().len())
    }

    fn read_extra(&self, _: &mut Context, name: &str, _: &str) -> Result<String, String> {
        Ok(self.tickets.borrow()[numbered::port(name)].to_string())
    }

    fn write_extra(&self, cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
        self.set_tickets(numbered::port(name), u32::from_arg(value.trim(), &cx.scope())?);
        cx.wake_pullers();
        Ok(())
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let tickets = settings::fresh::<Self>(fresh)?.tickets.take();
        tickets.into_iter().enumerate().for_each(|(port, tickets)| self.set_tickets(port, tickets));
        cx.wake_pullers();
        Ok(())
    }
}
