use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        ("Classifier(9/11, 8/01, -)", 3),
        ("IPClassifier(udp, ip ttl < 3, -)", 3),
        ("IPFilter(0 icmp, deny ip frag, 1 all)", 2),
        (
            "IPFilter(deny tcp port > 1000, 1 udp dst port < 9, 0 icmp type echo or ttl < 3, 2 not syn or dst 2.2.2.2, 1 port 7)",
            3,
        ),
        ("DirectIPLookup(2.2.2.0/30 1, 2.2.2.2/32 0)", 2),
        ("RangeIPLookup(2.0.0.0/8 9.9.9.9 0)", 1),
        ("SortedIPLookup(2.2.2.2/31 0)", 1),
        ("RadixIPLookup(2.2.2.1/32 0, 2.2.2.2/31 9.9.9.9 1)", 2),
        ("LinearIPLookup(0.0.0.0/0 0)", 1),
        ("StaticIPLookup(2.2.2.0/31 0)", 1),
    ],
    loners: &[],
    ends: &[],
};
