use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::{Batch, Context, Element, MILLISECOND, Mac, Nanos, Packet, Ports, element};

use crate::headers::{EthernetHeader, Ipv4Header, UdpHeader, View, checksum};
use crate::queue::allowance;
use crate::queue::pace::{Pace, Unit};

const LEAST_LENGTH: u16 = 60;
const TTL: u8 = 250;
const UDP_START: usize = EthernetHeader::LEN + Ipv4Header::LEN;

element! {
    /// Gives UDP packets in Ethernet frames when it is pulled, up to a rate. Their payload is zeros.
    pub static FAST_UDP_SOURCE = "FastUDPSource" for FastUdpSource {
        inputs: Ports::NONE,
        outputs: Ports::PULL,
        args: {
            /// Packets per second; 0 for no limit.
            required rate: u64;
            /// How many packets to make; negative for no limit.
            required limit: i64;
            /// The length of a frame. Less than 60 counts as that.
            required length: u16;
            /// The source's Ethernet address.
            required srceth: Mac;
            /// Its IP address.
            required srcip: Ipv4Addr;
            /// Its port.
            required sport: u16;
            /// The destination's Ethernet address.
            required dsteth: Mac;
            /// Its IP address.
            required dstip: Ipv4Addr;
            /// Its port.
            required dport: u16;
            /// Whether to set the UDP checksum.
            optional checksum: bool = true;
            /// After each this many packets, both ports go up by one; 0 for never.
            optional interval: u32 = 0;
            /// If false, it makes nothing.
            optional active: bool = true;
        },
        new: |setup| {
            let source = FastUdpSource {
                frame: frame(length.max(LEAST_LENGTH), (srceth, srcip), (dsteth, dstip)).into(),
                ports: [sport, dport].into(),
                destination: dstip,
                has_checksum: checksum,
                interval: interval.into(),
                pace: Pace::even(setup, Unit::Packets, rate),
                is_paced: (rate > 0).into(),
                limit: limit.into(),
                active: active.into(),
                count: 0.into(),
                span: (0, 0).into(),
            };
            source.write_udp_header();
            Ok(source)
        },
        handlers: {
            /// How many packets it has made.
            read count: |source, _| source.count.get();
            /// Once it has made LIMIT packets, their average rate.
            read rate: |source, _| source.achieved_rate();
            /// Changes RATE.
            write rate: |source, cx, rate| source.set_rate(cx, rate);
            /// Changes LIMIT.
            write limit: |source, cx, limit| source.set(cx, &source.limit, limit);
            /// Sets `count` to zero, so that it makes LIMIT more.
            write reset: |source, cx, ()| source.set(cx, &source.count, 0);
            /// Changes ACTIVE.
            write active: |source, cx, active| source.set(cx, &source.active, active);
        },
    }
}

/// All but the UDP header.
fn frame(length: u16, source: (Mac, Ipv4Addr), destination: (Mac, Ipv4Addr)) -> Vec<u8> {
    let mut frame = alloc::vec![0; length.into()];
    let (ethernet, ip) = frame.split_at_mut(EthernetHeader::LEN);
    if let Some(header) = EthernetHeader::view_mut(ethernet) {
        *header = EthernetHeader {
            destination: destination.0.0,
            source: source.0.0,
            ethertype: EthernetHeader::IPV4.into(),
        };
    }
    let total_len = ip.len() as u16;
    if let Some(header) = Ipv4Header::view_mut(ip) {
        *header = Ipv4Header::new(Ipv4Header::UDP, source.1, destination.1, TTL, total_len);
    }
    Ipv4Header::set_checksum(ip);
    frame
}

struct FastUdpSource {
    frame: RefCell<Vec<u8>>,
    ports: Cell<[u16; 2]>,
    destination: Ipv4Addr,
    has_checksum: bool,
    interval: u64,
    pace: Pace,
    is_paced: Cell<bool>,
    limit: Cell<i64>,
    active: Cell<bool>,
    count: Cell<u64>,
    /// When the first and the latest packet were made.
    span: Cell<(Nanos, Nanos)>,
}

impl FastUdpSource {
    fn set<T>(&self, cx: &mut Context, setting: &Cell<T>, value: T) {
        setting.set(value);
        self.pace.resume(cx.now());
        cx.wake_pullers();
    }

    fn set_rate(&self, cx: &mut Context, rate: u64) {
        self.pace.set_rate(cx.now(), rate);
        self.set(cx, &self.is_paced, rate > 0);
    }

    fn achieved_rate(&self) -> u64 {
        let (first, latest) = self.span.get();
        if allowance(true, self.limit.get(), self.count.get()) > 0 {
            return 0;
        }
        self.count.get() * 1000 / (latest / MILLISECOND - first / MILLISECOND).max(1)
    }

    fn write_udp_header(&self) {
        let mut frame = self.frame.borrow_mut();
        let (headers, udp) = frame.split_at_mut(UDP_START);
        let len = udp.len() as u16;
        let (Some(ip), Some(header)) =
            (Ipv4Header::view(&headers[EthernetHeader::LEN..]), UdpHeader::view_mut(udp))
        else {
            return;
        };
        let [source, destination] = self.ports.get();
        let sum = ip.pseudo_header_sum(len) + u64::from(source) + u64::from(destination) + u64::from(len);
        let sum = checksum::for_udp(checksum::finish(sum));
        *header = UdpHeader {
            source_port: source.into(),
            destination_port: destination.into(),
            len: len.into(),
            checksum: if self.has_checksum { sum } else { 0 }.into(),
        };
    }

    fn make(&self, cx: &mut Context) -> Option<Packet> {
        let packet = cx.packet(&self.frame.borrow());
        self.span.update(|(first, _)| (if self.count.get() == 0 { cx.now() } else { first }, cx.now()));
        self.count.update(|count| count + 1);
        if self.count.get().is_multiple_of(self.interval) {
            self.ports.update(|ports| ports.map(|port| port.wrapping_add(1)));
            self.write_udp_header();
        }
        let Some(mut packet) = packet else {
            // Nothing else would tell the puller to try again.
            cx.set_timer(cx.now());
            return None;
        };
        packet.mark_mac(0);
        packet.mark_network(EthernetHeader::LEN, Ipv4Header::LEN);
        packet.annotations_mut().set_dst_ip(self.destination);
        Some(packet)
    }

    fn next_packet(&self, cx: &mut Context) -> Option<Packet> {
        if allowance(self.active.get(), self.limit.get(), self.count.get()) == 0 {
            None
        } else if self.is_paced.get() {
            self.pace.generate(cx, |cx| self.make(cx))
        } else {
            self.make(cx)
        }
    }
}

impl Element for FastUdpSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.pace.resume(cx.now());
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        batch.extend(core::iter::from_fn(|| self.next_packet(cx)).take(limit));
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.wake_pullers();
    }
}
