//! How much a task moves in one turn.

use click::{Batch, Context};

/// No turn of a task moves more, so that an endless source cannot keep the router in it.
pub(crate) const MAX_TURN: u64 = 1 << 16;

/// How many more packets the ACTIVE and LIMIT arguments allow after `count`.
#[inline]
pub(crate) fn allowance(active: bool, limit: i64, count: u64) -> u64 {
    if active { u64::try_from(limit).unwrap_or(u64::MAX).saturating_sub(count) } else { 0 }
}

/// One turn of a task that pulls: hands at most `burst` packets from input 0 to `take`, which empties the batch,
/// and asks for another turn if there may be more.
///
/// `allowance` says how many more may be pulled at all. It is asked before each piece, since `take` may lead to a
/// handler that changes it.
#[inline]
pub(crate) fn pull_turn(
    cx: &mut Context,
    burst: u64,
    allowance: impl Fn() -> u64,
    take: impl Fn(&mut Context, &mut Batch),
) {
    let mut left = burst.min(MAX_TURN);
    let mut batch = cx.pool().batch();
    loop {
        let wanted = left.min(allowance()).min(cx.batch_limit() as u64);
        let pulled = cx.pull(0, wanted as usize, &mut batch) as u64;
        if pulled == 0 {
            break;
        }
        take(cx, &mut batch);
        left -= pulled;
        if pulled < wanted {
            break;
        }
        if left == 0 {
            cx.schedule();
            break;
        }
    }
    cx.pool().recycle(batch);
}
