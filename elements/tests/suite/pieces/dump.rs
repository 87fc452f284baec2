use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("TimeFilter(START_AFTER 1ms, INTERVAL 2ms)", 2),
        ("AdjustTimestamp(-1.5, ALL true)", 1),
        ("SetTimestampDelta", 1),
        ("{ input -> Tee => Queue, Queue => TimeSortedSched(BUFFER 2) -> Unqueue(BURST 20) -> output }", 1),
        ("AggregateLength(IP true)", 2),
        ("AggregateIP(udp dport & 0xff0)", 2),
        ("AggregateIPFlows(ICMP true, CAPACITY 5)", 2),
        ("{ input -> AggregateLength -> c :: AggregateCounter(CAPACITY 9) -> output; c[1] -> [1]output }", 2),
    ],
    loners: &[
        "ToIPSummaryDump(-, BAD_PACKETS true, FIELDS eth_src ip_src ip_len ip_opt sport tcp_opt icmp_code_name payload)",
        "ToIPSummaryDump(-, BINARY true, FIELDS ip_frag ip_opt tcp_ntopt tcp_off udp_len icmp_seq payload_md5)",
        "ToDump(-, SNAPLEN 30)",
    ],
    ends: &["FromIPSummaryDump", "FromDump"],
};
