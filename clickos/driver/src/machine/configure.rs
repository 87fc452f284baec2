//! The system calls that make and set up an interface; see netdevice(7), packet(7) and Linux's tuntap.rst.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::mem::{transmute, zeroed};
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;

use click::args::Prefix6;
use click::{Mac, Prefix};
use libc::{c_char, c_int, c_short, ifreq, sockaddr};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

/// # Safety
/// `request` takes a pointer to a `T`.
unsafe fn ioctl<T>(file: impl AsFd, request: libc::c_ulong, argument: &mut T) -> io::Result<()> {
    // SAFETY: the file is open, and the caller vouches for the type.
    checked(unsafe { libc::ioctl(file.as_fd().as_raw_fd(), request as _, std::ptr::from_mut(argument)) })
}

fn checked(status: c_int) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn request_for(name: &str) -> io::Result<ifreq> {
    if name.len() >= libc::IFNAMSIZ || name.contains('\0') {
        return Err(io::Error::other(format!("a device's name has at most {} bytes", libc::IFNAMSIZ - 1)));
    }
    // SAFETY: it holds only integers and a pointer, for which zeros are valid.
    let mut request: ifreq = unsafe { zeroed() };
    request.ifr_name.iter_mut().zip(name.bytes()).for_each(|(slot, byte)| *slot = byte as c_char);
    Ok(request)
}

fn socket_address(address: Ipv4Addr) -> sockaddr {
    let sin_addr = libc::in_addr { s_addr: address.to_bits().to_be() };
    let address =
        libc::sockaddr_in { sin_family: libc::AF_INET as _, sin_port: 0, sin_addr, sin_zero: [0; 8] };
    // SAFETY: both are 16 bytes of integers.
    unsafe { transmute::<libc::sockaddr_in, sockaddr>(address) }
}

fn control_socket(family: AddressFamily) -> io::Result<OwnedFd> {
    Ok(socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?)
}

pub const CLONE_DEVICE: &str = "/dev/net/tun";

pub fn open_clone_device() -> io::Result<File> {
    File::options().read(true).write(true).custom_flags(libc::O_NONBLOCK).open(CLONE_DEVICE)
}

/// Makes `file`, an open `CLONE_DEVICE`, a device, and gives its name. For an empty name the kernel picks one.
pub fn attach(file: BorrowedFd, name: &str, flags: c_int) -> io::Result<String> {
    let mut request = request_for(name)?;
    request.ifr_ifru.ifru_flags = (flags | libc::IFF_NO_PI) as c_short;
    // SAFETY: TUNSETIFF takes an ifreq.
    unsafe { ioctl(file, libc::TUNSETIFF as _, &mut request)? };
    let name = request.ifr_name.map(|letter| letter as u8);
    Ok(CStr::from_bytes_until_nul(&name).map_err(io::Error::other)?.to_string_lossy().into())
}

/// Lets the kernel leave checksums and TCP's segmentation to whoever reads a TAP device that has `IFF_VNET_HDR`.
pub fn accept_offloads(tap: BorrowedFd) -> io::Result<()> {
    let offloads = libc::TUN_F_CSUM | libc::TUN_F_TSO4 | libc::TUN_F_TSO6 | libc::TUN_F_TSO_ECN;
    // SAFETY: TUNSETOFFLOAD takes a number.
    checked(unsafe { libc::ioctl(tap.as_raw_fd(), libc::TUNSETOFFLOAD, libc::c_ulong::from(offloads)) })
}

/// The device then goes with its network namespace, and not when it is closed.
pub fn make_persistent(tap: BorrowedFd) -> io::Result<()> {
    // SAFETY: TUNSETPERSIST takes a number.
    checked(unsafe { libc::ioctl(tap.as_raw_fd(), libc::TUNSETPERSIST, 1 as libc::c_ulong) })
}

pub fn set_carrier(tap: BorrowedFd, has_carrier: bool) -> io::Result<()> {
    // SAFETY: TUNSETCARRIER takes an int.
    unsafe { ioctl(tap, libc::TUNSETCARRIER as _, &mut c_int::from(has_carrier)) }
}

pub fn index_of(name: &str) -> io::Result<u32> {
    Ok(nix::net::if_::if_nametoindex(name)?)
}

pub struct Settings<'a> {
    name: &'a str,
    socket: OwnedFd,
}

impl<'a> Settings<'a> {
    pub fn of(name: &'a str) -> io::Result<Self> {
        Ok(Self { name, socket: control_socket(AddressFamily::INET)? })
    }

    /// `operation` is one of netdevice(7).
    fn apply(&self, operation: libc::c_ulong, fill: impl FnOnce(&mut ifreq)) -> io::Result<ifreq> {
        let mut request = request_for(self.name)?;
        fill(&mut request);
        // SAFETY: each of those operations takes an ifreq.
        unsafe { ioctl(&self.socket, operation, &mut request)? };
        Ok(request)
    }

    pub fn set_mac(&self, Mac(mac): Mac) -> io::Result<()> {
        let sa_data = std::array::from_fn(|index| mac.get(index).map_or(0, |&byte| byte as c_char));
        let address = sockaddr { sa_family: libc::ARPHRD_ETHER, sa_data };
        self.apply(libc::SIOCSIFHWADDR, |request| request.ifr_ifru.ifru_hwaddr = address).map(drop)
    }

    pub fn set_mtu(&self, mtu: u16) -> io::Result<()> {
        self.apply(libc::SIOCSIFMTU, |request| request.ifr_ifru.ifru_mtu = mtu.into()).map(drop)
    }

    pub fn set_address(&self, prefix: Prefix) -> io::Result<()> {
        for (operation, address) in
            [(libc::SIOCSIFADDR, prefix.address), (libc::SIOCSIFNETMASK, prefix.mask().into())]
        {
            self.apply(operation, |request| request.ifr_ifru.ifru_addr = socket_address(address))?;
        }
        Ok(())
    }

    pub fn add_ipv6_address(&self, Prefix6 { address, len }: Prefix6) -> io::Result<()> {
        let mut request = libc::in6_ifreq {
            ifr6_addr: libc::in6_addr { s6_addr: address.octets() },
            ifr6_prefixlen: len.into(),
            ifr6_ifindex: index_of(self.name)? as c_int,
        };
        // SAFETY: on an IPv6 socket, SIOCSIFADDR takes an in6_ifreq.
        unsafe { ioctl(control_socket(AddressFamily::INET6)?, libc::SIOCSIFADDR, &mut request) }
    }

    fn flags(&self) -> io::Result<c_short> {
        // SAFETY: SIOCGIFFLAGS fills in this member of the union.
        Ok(unsafe { self.apply(libc::SIOCGIFFLAGS, |_| {})?.ifr_ifru.ifru_flags })
    }

    pub fn is_up(&self) -> io::Result<bool> {
        Ok(self.flags()? & libc::IFF_UP as c_short != 0)
    }

    pub fn bring_up(&self) -> io::Result<()> {
        let flags = self.flags()?;
        // A user without privileges may attach to a device that was set up for them.
        if flags & libc::IFF_UP as c_short != 0 {
            return Ok(());
        }
        self.apply(libc::SIOCSIFFLAGS, |request| {
            request.ifr_ifru.ifru_flags = flags | libc::IFF_UP as c_short
        })
        .map(drop)
    }

    /// The route goes away with the device.
    pub fn add_default_route(&self, gateway: Ipv4Addr) -> io::Result<()> {
        let mut name = request_for(self.name)?.ifr_name;
        // SAFETY: it holds only integers and a pointer, for which zeros are valid.
        let mut route: libc::rtentry = unsafe { zeroed() };
        [route.rt_dst, route.rt_genmask] = [socket_address(Ipv4Addr::UNSPECIFIED); 2];
        (route.rt_gateway, route.rt_dev) = (socket_address(gateway), name.as_mut_ptr());
        route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
        // SAFETY: SIOCADDRT takes an rtentry, and `name` outlives the call.
        unsafe { ioctl(&self.socket, libc::SIOCADDRT, &mut route) }
    }
}

/// A packet socket on one interface. With `protocol` 0 it only sends.
pub fn packet_socket(
    name: &str,
    protocol: u16,
    is_promiscuous: bool,
    sees_outbound: bool,
) -> io::Result<OwnedFd> {
    let index = index_of(name)? as c_int;
    let socket = socket_with(AddressFamily::PACKET, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    if !sees_outbound {
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, &(1 as c_int))?;
    }
    if is_promiscuous {
        let mr_type = libc::PACKET_MR_PROMISC as _;
        let membership = libc::packet_mreq { mr_ifindex: index, mr_type, mr_alen: 0, mr_address: [0; 8] };
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_ADD_MEMBERSHIP, &membership)?;
    }
    // SAFETY: it holds only integers.
    let mut address: libc::sockaddr_ll = unsafe { zeroed() };
    (address.sll_family, address.sll_protocol, address.sll_ifindex) =
        (libc::AF_PACKET as _, protocol.to_be(), index);
    // SAFETY: the pointer and the length are those of `address`.
    checked(unsafe {
        libc::bind(socket.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as _)
    })?;
    Ok(socket)
}

pub fn set_option<T>(socket: &OwnedFd, level: c_int, option: c_int, value: &T) -> io::Result<()> {
    let (value, len) = (std::ptr::from_ref(value).cast(), size_of::<T>() as _);
    // SAFETY: the kernel reads at most `len` bytes of `value`.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, value, len) })
}

/// How many frames have found a packet socket's buffer full since the last call.
pub fn take_packet_drops(socket: &OwnedFd) -> usize {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let mut len = size_of_val(&counts) as libc::socklen_t;
    // SAFETY: the kernel writes at most `len` bytes of `counts`.
    unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_PACKET,
            libc::PACKET_STATISTICS,
            (&raw mut counts).cast(),
            &mut len,
        )
    };
    counts.tp_drops as usize
}

/// Has the kernel drop what `program` gives 0 for; see Linux's filter.rst.
pub fn attach_filter(socket: &OwnedFd, program: &[libc::sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    set_option(socket, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, &program)
}
