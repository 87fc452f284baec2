use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;
use core::fmt::Write;
use core::net::Ipv4Addr;
use core::ops::Range;

use arrayvec::ArrayString;
use click::args::ElementId;
use click::{Batch, Context, Element, Packet, Ports, Verdict, element};

use super::flow_id::FlowId;
use super::kind::Kind;
use super::rewriter::{Rewriter, segment};
use super::table::Key;
use crate::headers::{Ipv4Header, TcpHeader, View, checksum};
use crate::support::settings;

element! {
    /// Lets active FTP through a NAT, by translating the PORT commands of its control connections.
    ///
    /// It takes the client's IP packets, with their header marked, on their way to CONTROL_REWRITER. For one that
    /// starts with a whole PORT command it starts a flow for the data connection, writes that flow's new address and
    /// port into the command, and has CONTROL_REWRITER shift the sequence numbers that follow. The server's data port
    /// is taken to be one below its control port. Other packets pass unchanged, as do the commands of a connection that
    /// CONTROL_REWRITER does not know yet.
    pub static FTP_PORT_MAPPER = "FTPPortMapper" for FtpPortMapper {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The TCPRewriter or IPRewriter that the packets go through next.
            required control_rewriter: ElementId;
            /// The rewriter that the data connections go through. It may be the same.
            required data_rewriter: ElementId;
            /// The input of DATA_REWRITER whose rule makes their flows.
            required data_rewriter_input: usize;
        },
        new: |_| Ok(FtpPortMapper(Cell::new(Rewriters {
            control: control_rewriter,
            data: data_rewriter,
            data_input: data_rewriter_input,
        }))),
    }
}

#[derive(Clone, Copy)]
struct Rewriters {
    control: ElementId,
    data: ElementId,
    data_input: usize,
}

struct FtpPortMapper(Cell<Rewriters>);

struct PortCommand {
    connection: FlowId,
    data_connection: FlowId,
    /// Where its numbers lie, from the start of the TCP header.
    numbers: Range<usize>,
}

impl PortCommand {
    /// RFC 959: `PORT h1,h2,h3,h4,p1,p2`.
    fn of(packet: &Packet) -> Option<Self> {
        let ip = Ipv4Header::view(packet.network())?;
        let segment = segment(packet);
        let tcp = TcpHeader::view(segment).filter(|_| ip.protocol == Ipv4Header::TCP && !ip.is_fragment())?;
        let (verb, rest) = segment.get(tcp.header_len().max(TcpHeader::LEN)..)?.split_first_chunk::<5>()?;
        let start =
            verb.eq_ignore_ascii_case(b"PORT ").then(|| rest.iter().position(|&byte| byte != b' '))??;
        let len = rest[start..].iter().position(|byte| b"\r\n".contains(byte))?;
        let add_digit = |number: u8, &digit: &u8| {
            number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)? as u8)
        };
        let mut fields = rest[start..][..len].split(|&byte| byte == b',');
        let mut numbers = [0; 6];
        for number in &mut numbers {
            *number = fields.next()?.iter().try_fold(0, add_digit)?;
        }
        let [a, b, c, d, high, low] = numbers;
        let (port, server_port) = (u16::from_be_bytes([high, low]), tcp.destination_port.get());
        let start = segment.len() - rest.len() + start;
        fields.next().is_none().then(|| Self {
            connection: FlowId::of(ip, [0; 4]).with_ports(tcp.source_port.get(), server_port),
            data_connection: FlowId::new(
                Ipv4Addr::new(a, b, c, d),
                port,
                ip.destination(),
                server_port.wrapping_sub(1),
            ),
            numbers: start..start + len,
        })
    }
}

impl Rewriters {
    fn check(self, cx: &Context) -> Result<(), String> {
        let follows_tcp = |rewriter: &Rewriter| matches!(rewriter.kind, Kind::Tcp | Kind::TcpAndUdp);
        if !cx.element(self.control).is_some_and(follows_tcp) {
            return Err("CONTROL_REWRITER must be a TCPRewriter or an IPRewriter".into());
        }
        let data = cx.element::<Rewriter>(self.data).ok_or("DATA_REWRITER must be a rewriter")?;
        let inputs = data.inputs.borrow().len();
        if self.data_input < inputs {
            Ok(())
        } else {
            Err(format!("DATA_REWRITER_INPUT must be below {inputs}"))
        }
    }

    /// What the data connection becomes.
    fn map_data(self, cx: &mut Context, id: FlowId) -> Option<FlowId> {
        let data = cx.element::<Rewriter>(self.data)?;
        let key = data.kind.key_of_flow(id, Ipv4Header::TCP)?;
        let known = Rewriter::find(data.kind, &data.table.borrow(), key);
        let mapping = known
            .or_else(|| cx.acting_as(self.data, |cx| data.start_flow(cx, self.data_input, key, 0)).ok())?;
        let new = Rewriter::rewritten(data.kind, &data.table.borrow(), mapping, key);
        Some(if data.kind.has_ports() {
            new
        } else {
            new.with_ports(id.source_port(), id.destination_port())
        })
    }

    /// None if the packet stays as it is.
    fn translate(self, cx: &mut Context, packet: &mut Packet) -> Option<()> {
        let command = PortCommand::of(packet)?;
        let control = &cx.element::<Rewriter>(self.control)?.table;
        let connection = Key { id: command.connection, is_tcp: true };
        control.borrow().find(connection)?;
        let new = self.map_data(cx, command.data_connection)?;
        // The new flow may have pushed this one out.
        let mapping = control.borrow().find(connection)?;

        let ([a, b, c, d], [high, low]) = (new.source().octets(), new.source_port().to_be_bytes());
        let mut numbers = ArrayString::<24>::new();
        write!(numbers, "{a},{b},{c},{d},{high},{low}").ok()?;
        let growth = numbers.len() as i32 - command.numbers.len() as i32;
        let tcp = TcpHeader::view(packet.transport())?;
        let data_len = segment(packet).len() - tcp.header_len().max(TcpHeader::LEN);
        let next_sequence = tcp.sequence.get().wrapping_add(data_len as u32);
        let mut table = control.borrow_mut();
        let needs_shift = growth != 0 || table.flow(mapping.slot()).is_shifted();
        if needs_shift && !table.shifts.has_room() {
            return None;
        }
        splice(cx, packet, command.numbers, numbers.as_bytes())?;
        if needs_shift {
            table.shift(mapping, next_sequence, growth);
        }
        Some(())
    }
}

/// Replaces a part of a TCP segment, and sets the length and both checksums. None if there is no room.
fn splice(cx: &mut Context, packet: &mut Packet, old: Range<usize>, new: &[u8]) -> Option<()> {
    let old_len = segment(packet).len();
    let new_len = old_len - old.len() + new.len();
    let header_len = packet.network().len().checked_sub(packet.transport().len())?;
    let total_len = u16::try_from(header_len + new_len).ok()?;
    // What has been stripped cannot be cut off.
    packet.len().checked_sub(packet.transport().len())?;
    cx.extend(packet, 0, new_len.saturating_sub(packet.transport().len())).ok()?;
    let transport = packet.transport_mut();
    transport.copy_within(old.end..old_len, old.start + new.len());
    transport[old.start..][..new.len()].copy_from_slice(new);
    let excess = transport.len() - new_len;
    packet.truncate(packet.len() - excess);

    let ip = Ipv4Header::view_mut(packet.network_mut())?;
    ip.total_len.set(total_len);
    let pseudo_header = ip.pseudo_header_sum(new_len as u16);
    Ipv4Header::set_checksum(packet.network_mut());
    TcpHeader::view_mut(packet.transport_mut())?.checksum.set(0);
    let sum = checksum::finish(pseudo_header + checksum::sum(packet.transport()));
    TcpHeader::view_mut(packet.transport_mut())?.checksum.set(sum);
    Some(())
}

impl Element for FtpPortMapper {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.0.get().check(cx)
    }

    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.0.get().translate(cx, packet);
        Verdict::PASS
    }

    /// The packets before a command must have reached the rewriters when it is translated.
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let mut run = cx.pool().batch();
        for mut packet in batch.drain() {
            if PortCommand::of(&packet).is_some() {
                if !run.is_empty() {
                    cx.push(0, &mut run);
                }
                self.process(cx, &mut packet);
            }
            run.push(packet);
        }
        cx.push(0, &mut run);
        cx.pool().recycle(run);
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?.0.get();
        fresh.check(cx).map(|()| self.0.set(fresh))
    }
}
