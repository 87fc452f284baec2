use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[],
    loners: &[
        "ToIPSummaryDump(-, BAD_PACKETS true, FIELDS eth_src ip_src ip_len ip_opt sport tcp_opt icmp_code_name payload)",
    ],
    ends: &["FromIPSummaryDump"],
};
