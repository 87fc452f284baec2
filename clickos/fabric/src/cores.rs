//! Using the machine's other cores.

use std::panic::resume_unwind;
use std::{io, thread};

use rustix::thread::{sched_getaffinity, sched_setaffinity};

/// As much as the main thread has, so that a configuration can nest as deeply on any.
pub const STACK: usize = 8 << 20;
/// More workers would each have less than their share of the most skew.
const USUAL_MOST: usize = 8;
/// Fewer items are not worth a thread.
const ITEMS_PER_THREAD: usize = 64;

/// How many this process may use, as far as they are of use.
pub fn usable() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(USUAL_MOST)
}

/// The one that this thread is on.
#[allow(unsafe_code)]
pub fn current() -> usize {
    // SAFETY: it takes nothing and changes nothing. Rustix's own goes through the vDSO, which crashes under Valgrind.
    usize::try_from(unsafe { libc::sched_getcpu() }).unwrap_or(0)
}

/// Moves this thread to another core if it is on `core`. Linux tends to start and wake a thread on the core of the one
/// that does so, and takes tens of milliseconds to part them.
pub fn keep_off(core: usize) {
    if current() == core
        && let Ok(allowed) = sched_getaffinity(None)
    {
        let mut others = allowed;
        others.unset(core);
        // If there is no other, it stays.
        let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
    }
}

/// The results of `work`, in order.
pub fn on_all_cores<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut shares = items.chunks(items.len().div_ceil(usable()).max(ITEMS_PER_THREAD));
    let (own, core) = (shares.next().unwrap_or_default(), current());
    let all_of = |share: &[T]| share.iter().map(&work).collect::<Vec<_>>();
    thread::scope(|scope| {
        let start = |share| -> io::Result<_> {
            thread::Builder::new().stack_size(STACK).spawn_scoped(scope, move || {
                keep_off(core);
                all_of(share)
            })
        };
        let others: Vec<_> = shares.map(|share| (share, start(share))).collect();
        // They cannot move away before they have run.
        thread::yield_now();
        let mut results = all_of(own);
        for (share, thread) in others {
            results.extend(thread.map_or_else(
                |_| all_of(share),
                |thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            ));
        }
        results
    })
}
