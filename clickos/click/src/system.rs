//! What a router can use of an operating system, where its host has one.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use crate::args::Prefix6;
use crate::{Context, Mac, Prefix};

/// Files and the like. An error names the path and the cause.
pub trait System: Send {
    /// `-` is standard input.
    fn open(&mut self, path: &str) -> Result<Box<dyn Input>, String>;

    fn create(&mut self, path: &str, append: bool) -> Result<Box<dyn Sink>, String>;

    /// Whenever the device has packets, the host writes the handler `_readable` of `element`.
    fn open_tunnel(&mut self, _element: &str, _spec: &TunnelSpec) -> Result<Box<dyn Tunnel>, String> {
        Err("there are no TUN or TAP devices here".into())
    }

    /// Only the driver is a process of the router's own.
    fn process_id(&self) -> Option<u32> {
        None
    }

    fn send_signal(&mut self, _process: i32, _signal: i32) -> Result<(), String> {
        Err("only `clicknet click` sends signals".into())
    }
}

pub trait Input: Send {
    /// Fills the start of `buffer`, and says how much of it. Only the end of the file gives 0.
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, String>;

    /// How many bytes it gives in all, if that is known beforehand.
    fn size(&self) -> Option<u64> {
        None
    }

    fn read_all(&mut self) -> Result<Vec<u8>, String> {
        let (mut bytes, mut piece) = (Vec::new(), alloc::vec![0; 1 << 14]);
        while let len @ 1.. = self.read(&mut piece)? {
            if bytes.len() + len > MAX_WHOLE_FILE {
                return Err(format!("the file is larger than the limit of {} MiB", MAX_WHOLE_FILE >> 20));
            }
            bytes.extend_from_slice(&piece[..len]);
        }
        Ok(bytes)
    }
}

const MAX_WHOLE_FILE: usize = 128 << 20;

/// It may keep what it is given until it is flushed or dropped.
pub trait Sink: Send {
    fn write(&mut self, bytes: &[u8]) -> Result<(), String>;

    fn flush(&mut self) -> Result<(), String>;
}

/// A TUN or TAP device to make, and the settings of the machine's end of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TunnelSpec {
    /// Empty for any.
    pub name: String,
    pub has_ethernet: bool,
    pub mac: Option<Mac>,
    pub mtu: Option<u16>,
    pub address: Option<Prefix>,
    pub ipv6_address: Option<Prefix6>,
    /// For a default route.
    pub gateway: Option<Ipv4Addr>,
}

/// Neither call blocks.
pub trait Tunnel: Send {
    fn name(&self) -> &str;

    /// Puts the next packet, if there is one, in `buffer` and gives its length.
    fn receive(&self, buffer: &mut [u8]) -> Option<usize>;

    fn send(&self, packet: &[u8]) -> Result<(), String>;
}

/// Where an element writes: a file, or for the name `-` what [`Context::print`] leads to.
pub struct Output(Option<Box<dyn Sink>>);

impl Output {
    pub fn create(cx: &mut Context, path: &str, append: bool) -> Result<Self, String> {
        Ok(Self(if path == "-" { None } else { Some(cx.system()?.create(path, append)?) }))
    }

    pub fn write(&mut self, cx: &mut Context, bytes: &[u8]) -> Result<(), String> {
        match &mut self.0 {
            Some(file) => file.write(bytes),
            None => {
                cx.print(bytes);
                Ok(())
            }
        }
    }

    pub fn flush(&mut self) -> Result<(), String> {
        self.0.as_mut().map_or(Ok(()), |file| file.flush())
    }
}
