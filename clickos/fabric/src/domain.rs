//! What a back end gives the fabric of one guest.

use proto::Channel;

/// It keeps the guest's area mapped until it is dropped.
pub trait Attachment: Send {
    /// Wakes the guest. That one has gone is found out otherwise.
    fn ring(&mut self);

    /// Keeps the guest from running again, if it still can.
    fn halt(&mut self);
}

pub struct Domain {
    pub id: u32,
    /// The number by which the back end tells that this guest has rung.
    pub doorbell: u32,
    // Dropped in this order.
    pub channel: Channel,
    pub attachment: Box<dyn Attachment>,
}

#[allow(unsafe_code)]
// SAFETY: the area that the channel points into is the process's, not a thread's, and goes with the attachment.
unsafe impl Send for Domain {}
