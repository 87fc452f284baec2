use super::Family;

pub const FAMILY: Family = Family {
    pieces: &[("Align(4, 2)", 1)],
    loners: &["Script(init n 0, set n $(add $n 1), return $(mod $n 2))"],
    ends: &["DriverManager", "ScheduleInfo", "RandomSeed", "Message", "Error", "AlignmentInfo", "ClickyInfo"],
};
