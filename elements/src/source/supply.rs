//! What the sources share: which packet to make, and how many.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use click::args::{Bytes, Raw};
use click::{Batch, Context, MAX_PACKET, Packet};

/// Click's default, byte for byte: it shows in the output of configurations that give no DATA.
const USUAL_DATA: &[u8] = b"Random bullshit in a packet, at least 64 bytes long. Well, now it is.";

#[derive(Default)]
pub struct Supply {
    data: RefCell<Vec<u8>>,
    pub length: Cell<i32>,
    /// `data`, cut or repeated to `length`.
    frame: RefCell<Vec<u8>>,
    pub limit: Cell<i64>,
    pub count: Cell<u64>,
    pub active: Cell<bool>,
    stop: Cell<bool>,
}

impl Supply {
    pub fn new(
        data: Option<Bytes>,
        length: i32,
        limit: i64,
        active: bool,
        stop: bool,
    ) -> Result<Self, String> {
        let supply =
            Self { limit: limit.into(), active: active.into(), stop: stop.into(), ..Self::default() };
        supply.set_frame(data.map_or_else(|| USUAL_DATA.into(), |Bytes(data)| data), length)?;
        Ok(supply)
    }

    fn set_frame(&self, data: Vec<u8>, length: i32) -> Result<(), String> {
        let len = usize::try_from(length).unwrap_or(data.len());
        if len > MAX_PACKET {
            return Err(format!("a packet holds at most {MAX_PACKET} bytes, not {len}"));
        }
        self.frame.replace(data.iter().copied().cycle().chain(core::iter::repeat(0)).take(len).collect());
        self.data.replace(data);
        self.length.set(length);
        Ok(())
    }

    pub fn data(&self) -> String {
        String::from_utf8_lossy(&self.data.borrow()).into()
    }

    pub fn set_data(&self, Raw(data): Raw) -> Result<(), String> {
        self.set_frame(data.into(), self.length.get())
    }

    pub fn set_length(&self, length: i32) -> Result<(), String> {
        let data = self.data.borrow().clone();
        self.set_frame(data, length)
    }

    /// Takes the settings of `fresh`, and starts counting again.
    pub fn adopt(&self, fresh: &Self) {
        self.data.swap(&fresh.data);
        self.length.swap(&fresh.length);
        self.frame.swap(&fresh.frame);
        self.limit.swap(&fresh.limit);
        self.count.swap(&fresh.count);
        self.active.swap(&fresh.active);
        self.stop.swap(&fresh.stop);
    }

    pub fn packet_len(&self) -> usize {
        self.frame.borrow().len()
    }

    /// How many more packets it may make.
    #[inline]
    pub fn allowance(&self) -> u64 {
        crate::queue::allowance(self.active.get(), self.limit.get(), self.count.get())
    }

    /// Whether a source that is asked for a packet has none to give. That is when STOP takes effect.
    #[inline]
    pub fn refuses(&self, cx: &mut Context) -> bool {
        let refuses = self.allowance() == 0;
        if refuses && self.stop.get() && self.active.get() {
            cx.request_stop();
        }
        refuses
    }

    /// A packet for which there is no buffer counts as made and dropped, so that a source still reaches its limit.
    #[inline]
    pub fn make(&self, cx: &mut Context) -> Option<Packet> {
        self.count.update(|count| count + 1);
        let mut packet = cx.packet(&self.frame.borrow())?;
        packet.annotations_mut().timestamp = cx.timestamp();
        Some(packet)
    }

    /// As `make`, for `count` packets.
    #[inline]
    pub fn make_many(&self, cx: &mut Context, count: u64, stamped: bool, batch: &mut Batch) {
        self.count.update(|made| made + count);
        let timestamp = if stamped { cx.timestamp() } else { 0 };
        cx.packets(&self.frame.borrow(), count as usize, batch, |_, packet| {
            packet.annotations_mut().timestamp = timestamp
        });
    }
}

/// A source whose handlers change its [`Supply`].
pub trait Source {
    /// The element's field of that name.
    fn supply(&self) -> &Supply;

    /// Starts sending again.
    fn resume(&self, cx: &mut Context);

    fn set<T>(&self, cx: &mut Context, setting: &Cell<T>, value: T) {
        setting.set(value);
        if self.supply().allowance() > 0 {
            self.resume(cx);
        }
    }
}

/// Declares a source class, with the handlers that all have after its own. The element has a field `supply`.
macro_rules! source_class {
    (
        $(#[doc = $manual:literal])+
        $id:ident = $name:literal for $element:ty { $($body:tt)* }
        handlers { $($handlers:tt)* }
    ) => {
        click::element! {
            $(#[doc = $manual])+
            pub static $id = $name for $element {
                inputs: click::Ports::NONE,
                $($body)*
                handlers: {
                    $($handlers)*
                    /// How many packets it has made.
                    read count: |source, _| source.supply.count.get();
                    /// Sets `count` to zero, so that it makes LIMIT more.
                    write reset: |source, cx, ()| source.set(cx, &source.supply.count, 0);
                    /// The LIMIT argument.
                    read limit: |source, _| source.supply.limit.get();
                    /// Changes LIMIT.
                    write limit: |source, cx, limit| source.set(cx, &source.supply.limit, limit);
                    /// The ACTIVE argument.
                    read active: |source, _| source.supply.active.get();
                    /// Changes ACTIVE.
                    write active: |source, cx, active| source.set(cx, &source.supply.active, active);
                },
            }
        }
    };
}

pub(super) use source_class;
