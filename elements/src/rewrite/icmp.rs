use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{ElementId, FromArg, Scope};
use click::{Context, Element, Packet, Ports, Verdict, element};

use super::flow_id::{Change, FlowId};
use super::rewriter::Rewriter;
use super::table::Key;
use super::{NO_MAPPING, UNTRANSLATABLE};
use crate::headers::{IcmpHeader, Ipv4Header, TcpHeader, View, checksum};
use crate::support::annotation::Annotation;

element! {
    /// Translates ICMP errors about packets that a rewriter has changed, so that they reach the real sender.
    ///
    /// It takes IP packets with their header marked. The quoted packet becomes what it was before the rewriter, and
    /// an error that is addressed to its source gets the original source as its destination. The result goes to
    /// output 0. Errors about unknown flows, and all other packets, are dropped.
    pub static ICMP_REWRITER = "ICMPRewriter" for IcmpRewriter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        args: {
            /// The rewriters to ask, in order and separated by spaces. With `NAME:OFFSET`, an error goes to the
            /// output that NAME uses for that direction, plus OFFSET.
            required maps: Vec<Map>;
            /// Whether to set the destination annotation to the new destination.
            keyword dst_anno: bool = true;
            /// A one-byte annotation. Errors get the value that their flow's replies do from the rewriter.
            keyword reply_anno: Option<Annotation<1>> = None;
        },
        new: |_| Ok(IcmpRewriter { maps, sets_destination: dst_anno, reply_annotation: reply_anno }),
    }
}

struct Map {
    rewriter: ElementId,
    output_offset: Option<u16>,
}

impl FromArg for Map {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (name, offset) = text.split_once(':').map_or((text, None), |(name, offset)| (name, Some(offset)));
        let output_offset = offset.map(|offset| u16::from_arg(offset, scope)).transpose()?;
        Ok(Self { rewriter: ElementId::from_arg(name, scope)?, output_offset })
    }
}

struct IcmpRewriter {
    maps: Vec<Map>,
    sets_destination: bool,
    reply_annotation: Option<Annotation<1>>,
}

impl IcmpRewriter {
    /// The output, if the rewriter of `map` knows the flow that `packet`, an error, quotes.
    fn translate(&self, cx: &Context, map: &Map, packet: &mut Packet) -> Option<usize> {
        let rewriter = cx.element::<Rewriter>(map.rewriter)?;
        let (kind, table) = (rewriter.kind, rewriter.table.borrow());
        let quote = packet.transport_mut().get_mut(IcmpHeader::LEN..)?;
        let (header, transport) = Ipv4Header::split(quote)?;
        let (header_len, quoted) = (header.len(), kind.key(Ipv4Header::view(header)?, transport)?);
        // The error travels the way of the quoted packet's answers.
        let key = Key { id: quoted.id.reversed(), ..quoted };
        let mapping = Rewriter::find(kind, &table, key)?;
        let new = Rewriter::rewritten(kind, &table, mapping, key);
        let headers_len = quote.len().min(header_len + TcpHeader::LEN);
        let sum_before = checksum::sum(&quote[..headers_len]);
        kind.write(quote, header_len, new.reversed());
        let change = Change::between_sums(sum_before, checksum::sum(&quote[..headers_len]));
        change.update(&mut IcmpHeader::view_mut(packet.transport_mut())?.checksum);

        let ip = Ipv4Header::view_mut(packet.network_mut())?;
        if ip.destination() == quoted.id.source() {
            FlowId::new(ip.source(), 0, new.destination(), 0).write_addresses(ip);
            if self.sets_destination {
                packet.annotations_mut().set_dst_ip(new.destination());
            }
        }
        let flow = table.flow(mapping.slot());
        if let Some(annotation) = self.reply_annotation.filter(|_| mapping.is_reply()) {
            annotation.set(packet, [flow.reply_annotation]);
        }
        let output = table.origin(flow).outputs[mapping.direction()] as usize;
        Some(map.output_offset.map_or(0, |offset| usize::from(offset) + output))
    }
}

fn is_error(packet: &Packet) -> bool {
    Ipv4Header::view(packet.network())
        .is_some_and(|ip| ip.protocol == Ipv4Header::ICMP && ip.fragment_offset() == 0)
        && IcmpHeader::view(packet.transport()).is_some_and(|icmp| IcmpHeader::is_error(icmp.kind))
}

impl Element for IcmpRewriter {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        for map in &self.maps {
            let (name, outputs) = cx.acting_as(map.rewriter, |cx| (cx.name(), cx.outputs()));
            if cx.element::<Rewriter>(map.rewriter).is_none() {
                return Err(format!("MAPS: '{name}' is not a rewriter"));
            }
            let needed = map.output_offset.map_or(0, |offset| usize::from(offset) + outputs);
            if needed > cx.outputs() {
                return Err(format!("MAPS: the offset of '{name}' needs {needed} outputs"));
            }
        }
        if self.maps.is_empty() { Err("MAPS names no rewriter".into()) } else { Ok(()) }
    }

    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if !is_error(packet) {
            return Verdict::Drop(UNTRANSLATABLE);
        }
        let output = self.maps.iter().find_map(|map| self.translate(cx, map, packet));
        output.map_or(Verdict::Drop(NO_MAPPING), Verdict::To)
    }
}
