//! The rewriter classes: their manuals, arguments and handlers.

use alloc::vec::Vec;

use click::args::Raw;
use click::{Ports, element};

use super::capacity::Capacity;
use super::kind::Kind;
use super::lifetime::{DatagramLifetimes, Lifetimes, Seconds, TcpLifetimes};
use super::rewriter::{Rewriter, Settings};
use crate::support::annotation::Annotation;

const GUARANTEE: Seconds = Seconds(5);
const FOUR_MINUTES: Seconds = Seconds(240);
const FIVE_MINUTES: Seconds = Seconds(300);
const FIFTEEN_MINUTES: Seconds = Seconds(900);
const TWO_HOURS: Seconds = Seconds(7200);
const ONE_DAY: Seconds = Seconds(86400);

/// Adds what all rewriters have to a class's own arguments and handlers.
macro_rules! rewriter {
    (
        $(#[doc = $manual:literal])+
        $id:ident = $name:literal {
            args: { $($args:tt)* },
            settings: $settings:expr,
            handlers: { $($handlers:tt)* },
        }
    ) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for Rewriter {
                inputs: Ports::PUSH.at_least(1),
                outputs: Ports::PUSH.at_least(1),
                traits: [Stateful],
                args: {
                    /// For each input, what to do with the packets of unknown flows.
                    rest rules: Vec<Raw>;
                    $($args)*
                    /// How often the flows that have timed out are removed; they work until then. The default is 15
                    /// minutes, and 0 means never.
                    keyword reap_interval: Seconds = FIFTEEN_MINUTES;
                    /// Another name for REAP_INTERVAL.
                    keyword reap_time: Option<Seconds> = None;
                    /// The most flows, or the name of another rewriter whose capacity this one shares. It is never
                    /// more than 8,000,000, and memory is taken only as flows come, 45 to 90 bytes for each.
                    keyword mapping_capacity: Option<Capacity> = None;
                    /// Another name for MAPPING_CAPACITY.
                    keyword capacity: Option<Capacity> = None;
                    /// A one-byte annotation, such as PAINT. Replies get the value that the flow's first packet had.
                    /// As in Click, IPAddrRewriter and IPAddrPairRewriter ignore it.
                    keyword reply_anno: Option<Annotation<1>> = None;
                },
                new: |setup| Rewriter::new(
                    setup,
                    &rules,
                    $settings,
                    capacity.or(mapping_capacity),
                    reap_time.unwrap_or(reap_interval),
                    reply_anno,
                ),
                handlers: {
                    $($handlers)*
                    /// How many flows it has.
                    read table_size: |rewriter, _| rewriter.table.borrow().len();
                    /// An old name for `table_size`.
                    read nmappings: |rewriter, _| rewriter.table.borrow().len();
                    /// How many flows it and the rewriters that share its capacity have.
                    read size: |rewriter, cx| rewriter.group_size(cx);
                    /// The MAPPING_CAPACITY argument, or 2147483647 without one.
                    read capacity: |rewriter, cx| rewriter.group_capacity(cx);
                    /// Changes MAPPING_CAPACITY, and removes the flows that have timed out or no longer fit.
                    write capacity: |rewriter, cx, capacity| rewriter.set_capacity(cx, capacity);
                    /// How many new flows found no free port or address, or no room.
                    read mapping_failures: |rewriter, _| rewriter.failures();
                    /// Each input's rule, with the number of its flows. `pattern0`, `pattern1` and so on give one
                    /// each. Writing a rule to one of those replaces it, and removes the flows of that input.
                    read patterns: |rewriter, cx| rewriter.describe_rules(cx);
                    /// Removes all flows, also those of the rewriters that share its capacity.
                    write clear: |rewriter, cx, ()| rewriter.clear(cx);
                },
            }
        }
    };
}

rewriter! {
    /// Translates the addresses and ports of TCP and UDP flows: a NAT, a load balancer or a stateful firewall.
    ///
    /// It takes IP packets with their header marked. One of a known flow, in either direction, is rewritten and
    /// goes to that direction's output, whichever input it came by. Any other follows the rule of its input:
    ///
    /// | Rule | Does |
    /// |---|---|
    /// | `drop` | Drops it |
    /// | `pass OUTPUT` | Sends it on unchanged, and remembers nothing |
    /// | `keep FORWARD REPLY` | Starts a flow that is not changed, with these outputs |
    /// | `pattern SADDR SPORT DADDR DPORT FORWARD REPLY` | Starts a flow that gets these addresses and ports; `-` leaves a field as it is. Replies are changed back |
    /// | `pattern NAME FORWARD REPLY` | Likewise, with a pattern of IPRewriterPatterns |
    /// | `MAPPER` | Lets a RoundRobinIPMapper or SourceIPHashMapper choose the pattern |
    ///
    /// SPORT may be a range, `LOW-HIGH`. The flow keeps its own port if that is in the range and free, and otherwise
    /// gets a random one. With `?` after the range it is always random, and with `#` ports are given in order. A
    /// port is free if no flow to the same destination and port has it. Without a range, a new flow replaces an old
    /// one that would get the same replies. Other protocols and later fragments get through only by `pass`.
    ///
    /// When the table is full, a new flow pushes out the one that would time out first, but none whose guarantee
    /// still runs. Times count from a flow's latest packet, in whole seconds up to 24 days.
    ///
    /// Over a hot swap, flows keep their translation even if the pattern has changed. They take the outputs of their
    /// input's new rule, if it names any, and are removed if their outputs are gone.
    IP_REWRITER = "IPRewriter" {
        args: {
            /// The timeout of a TCP connection that has carried data both ways. The default is 24 hours.
            keyword tcp_timeout: Option<Seconds> = None;
            /// Another name for TCP_TIMEOUT.
            keyword timeout: Option<Seconds> = None;
            /// The timeout of one that has not. The default is 5 minutes.
            keyword tcp_nodata_timeout: Seconds = FIVE_MINUTES;
            /// The timeout after a reset, or a FIN each way. The default is 4 minutes.
            keyword tcp_done_timeout: Seconds = FOUR_MINUTES;
            /// How long a TCP connection is safe from being pushed out. The default is 5 seconds.
            keyword tcp_guarantee: Seconds = GUARANTEE;
            /// Another name for TCP_GUARANTEE.
            keyword guarantee: Option<Seconds> = None;
            /// The timeout of a UDP flow. The default is 5 minutes.
            keyword udp_timeout: Seconds = FIVE_MINUTES;
            /// The timeout of one that has had three packets, and one each way. The default is UDP_TIMEOUT.
            keyword udp_streaming_timeout: Option<Seconds> = None;
            /// How long a UDP flow is safe from being pushed out. The default is 5 seconds.
            keyword udp_guarantee: Seconds = GUARANTEE;
            /// Whether to set the destination annotation to the new destination.
            keyword dst_anno: bool = true;
        },
        settings: Settings {
            kind: Kind::TcpAndUdp,
            lifetimes: Lifetimes {
                tcp: TcpLifetimes {
                    guarantee: guarantee.unwrap_or(tcp_guarantee),
                    with_data: tcp_timeout.or(timeout).unwrap_or(ONE_DAY),
                    without_data: tcp_nodata_timeout,
                    done: tcp_done_timeout,
                },
                others: DatagramLifetimes {
                    guarantee: udp_guarantee,
                    timeout: udp_timeout,
                    streaming: udp_streaming_timeout.unwrap_or(udp_timeout),
                },
            },
            sets_destination: dst_anno,
        },
        handlers: {
            /// Two lines for each TCP flow: what a direction becomes, both outputs with a star on its own, the
            /// input, and the seconds until it times out.
            read tcp_table: |rewriter, cx| rewriter.describe_table(cx, true);
            /// Likewise for UDP.
            read udp_table: |rewriter, cx| rewriter.describe_table(cx, false);
            /// An old name for `tcp_table`.
            read tcp_mappings: |rewriter, cx| rewriter.describe_table(cx, true);
            /// An old name for `udp_table`.
            read udp_mappings: |rewriter, cx| rewriter.describe_table(cx, false);
            /// Given `SADDR SPORT DADDR DPORT`, what that TCP flow becomes, or nothing.
            query tcp_lookup: |rewriter, cx, Raw(flow)| rewriter.look_up_tcp(cx, &flow);
        },
    }
}

rewriter! {
    /// Translates the addresses and ports of TCP connections, as IPRewriter does.
    ///
    /// Like IPRewriter, it also shifts sequence numbers, acknowledgments and SACK blocks once FTPPortMapper has
    /// changed the length of a connection's data.
    TCP_REWRITER = "TCPRewriter" {
        args: {
            /// The timeout of a connection that has carried data both ways. The default is 24 hours.
            keyword tcp_timeout: Option<Seconds> = None;
            /// Another name for TCP_TIMEOUT.
            keyword timeout: Option<Seconds> = None;
            /// The timeout of one that has not. The default is 5 minutes.
            keyword tcp_nodata_timeout: Seconds = FIVE_MINUTES;
            /// The timeout after a reset, or a FIN each way. The default is 4 minutes.
            keyword tcp_done_timeout: Seconds = FOUR_MINUTES;
            /// How long a connection is safe from being pushed out. The default is 5 seconds.
            keyword tcp_guarantee: Seconds = GUARANTEE;
            /// Another name for TCP_GUARANTEE.
            keyword guarantee: Option<Seconds> = None;
            /// Whether to set the destination annotation to the new destination.
            keyword dst_anno: bool = true;
        },
        settings: Settings {
            kind: Kind::Tcp,
            lifetimes: Lifetimes {
                tcp: TcpLifetimes {
                    guarantee: guarantee.unwrap_or(tcp_guarantee),
                    with_data: tcp_timeout.or(timeout).unwrap_or(ONE_DAY),
                    without_data: tcp_nodata_timeout,
                    done: tcp_done_timeout,
                },
                ..Lifetimes::uniform(Seconds(0), Seconds(0))
            },
            sets_destination: dst_anno,
        },
        handlers: {
            /// Its flows, as in IPRewriter's `tcp_table`.
            read table: |rewriter, cx| rewriter.describe_table(cx, true);
            /// An old name for `table`.
            read mappings: |rewriter, cx| rewriter.describe_table(cx, true);
            /// Given `SADDR SPORT DADDR DPORT`, what that flow becomes, or nothing.
            query lookup: |rewriter, cx, Raw(flow)| rewriter.look_up_tcp(cx, &flow);
        },
    }
}

rewriter! {
    /// Translates the addresses and ports of UDP flows, as IPRewriter does.
    ///
    /// It also takes TCP and DCCP, but tells flows apart by their addresses and ports alone, and times all as UDP.
    UDP_REWRITER = "UDPRewriter" {
        args: {
            /// The timeout of a flow. The default is 5 minutes.
            keyword timeout: Option<Seconds> = None;
            /// Another name for TIMEOUT.
            keyword udp_timeout: Option<Seconds> = None;
            /// The timeout of one that has had three packets, and one each way. The default is TIMEOUT.
            keyword streaming_timeout: Option<Seconds> = None;
            /// Another name for STREAMING_TIMEOUT.
            keyword udp_streaming_timeout: Option<Seconds> = None;
            /// How long a flow is safe from being pushed out. The default is 5 seconds.
            keyword guarantee: Option<Seconds> = None;
            /// Another name for GUARANTEE.
            keyword udp_guarantee: Option<Seconds> = None;
            /// Whether to set the destination annotation to the new destination.
            keyword dst_anno: bool = true;
        },
        settings: {
            let timeout = timeout.or(udp_timeout).unwrap_or(FIVE_MINUTES);
            let mut lifetimes = Lifetimes::uniform(guarantee.or(udp_guarantee).unwrap_or(GUARANTEE), timeout);
            lifetimes.others.streaming = streaming_timeout.or(udp_streaming_timeout).unwrap_or(timeout);
            Settings { kind: Kind::AnyPorts, lifetimes, sets_destination: dst_anno }
        },
        handlers: {
            /// Its flows, as in IPRewriter's `udp_table`.
            read table: |rewriter, cx| rewriter.describe_table(cx, false);
            /// An old name for `table`.
            read mappings: |rewriter, cx| rewriter.describe_table(cx, false);
        },
    }
}

/// A class with one timeout and one table.
macro_rules! simple_rewriter {
    (
        $(#[doc = $manual:literal])+
        $id:ident = $name:literal, $kind:expr,
        $(#[doc = $timeout_manual:literal])+
        timeout: $timeout:expr,
        sets_destination: $sets_destination:expr,
        $($args:tt)*
    ) => {
        rewriter! {
            $(#[doc = $manual])+
            $id = $name {
                args: {
                    $(#[doc = $timeout_manual])+
                    keyword timeout: Seconds = $timeout;
                    /// How long a flow is safe from being pushed out. The default is 5 seconds.
                    keyword guarantee: Seconds = GUARANTEE;
                    $($args)*
                },
                settings: Settings {
                    kind: $kind,
                    lifetimes: Lifetimes::uniform(guarantee, timeout),
                    sets_destination: $sets_destination,
                },
                handlers: {
                    /// Its flows, as in IPRewriter's `udp_table`.
                    read table: |rewriter, cx| rewriter.describe_table(cx, false);
                    /// An old name for `table`.
                    read mappings: |rewriter, cx| rewriter.describe_table(cx, false);
                },
            }
        }
    };
}

simple_rewriter! {
    /// Gives each source address another from a pool, for packets of any protocol.
    ///
    /// It works as IPRewriter does, but a flow is all that one address sends, and its replies are all that is sent to
    /// the new address. Those get their destination annotation set. A pattern is `SADDR -`, where SADDR may be a range
    /// `LOW-HIGH` or a prefix. Addresses are given at random, or in order with `#` after the range.
    IP_ADDR_REWRITER = "IPAddrRewriter", Kind::Address,
    /// The timeout of a flow. The default is 2 hours.
    timeout: TWO_HOURS,
    sets_destination: true,
}

simple_rewriter! {
    /// Translates pairs of source and destination addresses, for packets of any protocol.
    ///
    /// It works as IPRewriter does, but a flow is all that one address sends to another. A pattern is `SADDR DADDR`,
    /// where SADDR may be a range as in IPAddrRewriter. It sets the destination annotation.
    IP_ADDR_PAIR_REWRITER = "IPAddrPairRewriter", Kind::AddressPair,
    /// The timeout of a flow. The default is 2 hours.
    timeout: TWO_HOURS,
    sets_destination: true,
}

simple_rewriter! {
    /// Translates the addresses and identifiers of pings, so that they get through a NAT.
    ///
    /// It works as IPRewriter does, with the identifier in the place of the source port. A pattern may also be
    /// `SADDR DADDR IDENTIFIER`. Only an echo request starts a flow. When a range is used up, a new flow takes the
    /// identifier of an old one.
    ICMP_PING_REWRITER = "ICMPPingRewriter", Kind::Ping,
    /// The timeout of a flow. The default is 5 minutes.
    timeout: FIVE_MINUTES,
    sets_destination: dst_anno,
    /// Whether to set the destination annotation to the new destination.
    keyword dst_anno: bool = true;
}
