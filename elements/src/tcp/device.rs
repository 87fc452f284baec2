//! What smoltcp sends and receives through, for the length of one call.

use alloc::vec;

use click::{Batch, Pool};
use smoltcp::phy::{self, Checksum, DeviceCapabilities, Medium};
use smoltcp::time::Instant;

use crate::headers::{EthernetHeader, View};

pub struct Device<'a> {
    pub mtu: usize,
    pub incoming: Option<&'a [u8]>,
    pub outgoing: &'a mut Batch,
    pub pool: &'a mut Pool,
}

pub struct Incoming<'a>(&'a [u8]);

pub struct Outgoing<'a>(&'a mut Batch, &'a mut Pool);

impl phy::Device for Device<'_> {
    type RxToken<'a>
        = Incoming<'a>
    where
        Self: 'a;
    type TxToken<'a>
        = Outgoing<'a>
    where
        Self: 'a;

    fn receive(&mut self, _: Instant) -> Option<(Incoming<'_>, Outgoing<'_>)> {
        Some((Incoming(self.incoming.take()?), Outgoing(self.outgoing, self.pool)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Outgoing<'_>> {
        Some(Outgoing(self.outgoing, self.pool))
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        (capabilities.medium, capabilities.max_transmission_unit) = (Medium::Ip, self.mtu);
        // The element has checked what arrives, so that a bad segment counts as a drop.
        capabilities.checksum.tcp = Checksum::Tx;
        capabilities
    }
}

impl phy::RxToken for Incoming<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

impl phy::TxToken for Outgoing<'_> {
    /// Without a buffer the segment is lost, which the pool counts as overload.
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, write: F) -> R {
        let Some(mut packet) = self.1.zeroed(EthernetHeader::LEN + len) else {
            return write(&mut vec![0; len]);
        };
        packet.strip(EthernetHeader::LEN);
        let result = write(packet.data_mut());
        self.0.push(packet);
        result
    }
}
