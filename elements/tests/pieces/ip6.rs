use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[
        (r#"ContentMatch(one \<01>, letter "a" nocase, pair \<0202>)"#, 2),
        ("IPsecEncap(50)", 1),
        // A whole tunnel, into which some packets are routed.
        (
            "{ input -> t :: RadixIPsecLookup(2.2.2.0/31 9.9.9.9 1 7 0123456789abcdef fedcba9876543210 1 64, 0.0.0.0/0 2);
           t[1] -> IPsecESPEncap -> IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecAES(0) -> IPsecAuthHMACSHA1(1)
             -> IPsecESPUnencap -> output; t[0] -> Discard; t[2] -> [1]output }",
            2,
        ),
        // Each receiving element, given what is not ESP.
        (
            "{ input -> t :: RadixIPsecLookup(2.2.2.3 0, 0.0.0.0/0 1 7 0123456789abcdef fedcba9876543210 1 64);
           t[1] -> IPsecAES(0) -> a :: IPsecAuthHMACSHA1(1) -> output; a[1] -> IPsecESPUnencap -> output;
           t[0] -> Discard; t[2] -> [1]output }",
            2,
        ),
    ],
    loners: &[],
    ends: &[],
};
