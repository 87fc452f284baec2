use super::Family;

pub const FAMILY: Family = Family { pieces: &[], loners: &[], ends: &[] };
