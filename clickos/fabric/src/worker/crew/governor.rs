//! Decides how many threads work: more while the lab is behind and they help, and fewer as soon as fewer would do.

use click::{MICROSECOND, MILLISECOND, Nanos, SECOND};
use elements::link::MAX_SKEW;

const PERIOD: Nanos = 8 * MILLISECOND;
/// A worker with time to spare comes round sooner than this, since it does whatever is due at once.
const LONG_ROUND: Nanos = 6 * MICROSECOND;
/// A longer one is mostly a stall of the machine, unless the one before it was about as long.
const LONGEST_ROUND: Nanos = PERIOD / 2;
/// The part of a period that is spent in long rounds when the workers are at their limit.
const PRESSED: f64 = 0.85;
/// A period with fewer frames says nothing.
const FEWEST_FRAMES: u64 = 1000;
/// More threads get this many periods to show that they carry this much more.
const TRIAL: usize = 5;
const GAIN: f64 = 1.1;
/// Fewer threads take over once the load is this part of what they could do.
const EASE: f64 = 0.6;
/// After a trial has failed, the next waits: twice as long each time.
const FIRST_WAIT: Nanos = 200 * MILLISECOND;
const LONGEST_WAIT: Nanos = 10 * SECOND;
const SKEW_PER_THREAD: Nanos = 100 * MICROSECOND;

/// A number of threads that was too few.
struct Level {
    threads: usize,
    /// Frames a nanosecond.
    capacity: f64,
}

#[derive(Default)]
struct Period {
    start: Nanos,
    carried_before: u64,
    pressed: Nanos,
    long_rounds: u64,
}

#[derive(Default)]
pub struct Governor {
    max_threads: usize,
    threads: usize,
    fewer: Vec<Level>,
    period: Period,
    /// The rates of the periods in a row in which these threads were at their limit.
    pressed_rates: Vec<f64>,
    /// The mean length of a long round when one thread was last at its limit.
    round: Nanos,
    last_round: Nanos,
    next_trial: Nanos,
    wait: Nanos,
}

impl Governor {
    pub fn new(max_threads: usize) -> Self {
        Self { max_threads, threads: 1, wait: FIRST_WAIT, ..Self::default() }
    }

    #[inline]
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How far the first worker may be ahead of the last: enough for each to have a round in hand.
    pub fn skew(&self) -> Nanos {
        (3 * self.round).max(SKEW_PER_THREAD * self.threads as Nanos).min(MAX_SKEW)
    }

    /// Notes one time round the first worker's loop, in which it may have been waiting for the others.
    #[inline]
    pub fn note_round(&mut self, took: Nanos, is_held_back: bool) {
        let last_round = std::mem::replace(&mut self.last_round, took);
        if took >= LONG_ROUND || is_held_back {
            self.period.pressed += took.min(LONGEST_ROUND.max(2 * last_round));
            self.period.long_rounds += 1;
        }
    }

    /// Returns whether a period has ended. `carried` is the count of all frames so far.
    #[inline]
    pub fn review(&mut self, wall: Nanos, carried: u64) -> bool {
        let is_over = wall >= self.period.start + PERIOD && self.max_threads > 1;
        if is_over {
            let period = std::mem::replace(
                &mut self.period,
                Period { start: wall, carried_before: carried, ..Period::default() },
            );
            self.judge(&period, wall, carried - period.carried_before);
        }
        is_over
    }

    fn judge(&mut self, period: &Period, wall: Nanos, frames: u64) {
        let length = (wall - period.start) as f64;
        let (rate, capacity_of_fewer) =
            (frames as f64 / length, self.fewer.last().map_or(0.0, |level| level.capacity));
        if (period.pressed as f64) < PRESSED * length || frames < FEWEST_FRAMES {
            self.pressed_rates.clear();
            if rate < EASE * capacity_of_fewer {
                self.step_down();
            }
            return;
        }
        self.pressed_rates.push(rate);
        if self.threads == 1 {
            self.round = period.pressed / period.long_rounds;
        } else if self.pressed_rates.len() < TRIAL {
            return;
        }
        // The best, since whatever else the machine does can only lower a rate.
        let capacity = self.pressed_rates.drain(..).fold(0.0, f64::max);
        if capacity < GAIN * capacity_of_fewer {
            self.step_down();
            (self.next_trial, self.wait) = (wall + self.wait, (2 * self.wait).min(LONGEST_WAIT));
        } else if self.threads < self.max_threads && wall >= self.next_trial {
            self.fewer.push(Level { threads: self.threads, capacity });
            self.threads = (2 * self.threads).min(self.max_threads);
        } else if self.threads == self.max_threads {
            self.wait = FIRST_WAIT;
        }
    }

    fn step_down(&mut self) {
        self.threads = self.fewer.pop().map_or(1, |level| level.threads);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The threads in each period, while `demand` frames a period meet a machine that can carry `capacity(threads)`.
    fn threads_over_time(max_threads: usize, demands: &[u64], capacity: impl Fn(usize) -> u64) -> Vec<usize> {
        let (mut governor, mut carried) = (Governor::new(max_threads), 0);
        let period = |(&demand, number): (&u64, Nanos)| {
            let capacity = capacity(governor.threads());
            let round = if demand >= capacity { 4 * LONG_ROUND } else { LONG_ROUND / 4 };
            (0..PERIOD / round).for_each(|_| governor.note_round(round, false));
            carried += demand.min(capacity);
            assert!(governor.review(number * PERIOD, carried) || max_threads == 1);
            governor.threads()
        };
        demands.iter().zip(1..).map(period).collect()
    }

    fn linear(threads: usize) -> u64 {
        10_000 * threads as u64
    }

    #[test]
    fn it_takes_as_many_threads_as_the_load_needs_and_gives_them_back() {
        let demands = [[9000; 30], [15_000; 30], [35_000; 30], [10_000; 30], [100; 30]].concat();
        let threads = threads_over_time(8, &demands, linear);
        assert_eq!([29, 59, 89, 119, 149].map(|period| threads[period]), [1, 2, 4, 2, 1]);
    }

    #[test]
    fn it_keeps_to_its_limit() {
        for limit in [1, 3] {
            assert_eq!(threads_over_time(limit, &[u64::MAX; 50], linear).into_iter().max(), Some(limit));
        }
    }

    #[test]
    fn threads_that_do_not_help_are_tried_ever_less() {
        let threads = threads_over_time(2, &[u64::MAX; 1000], |_| 10_000);
        let trials = threads.windows(2).filter(|pair| pair == &[1, 2]).count();
        // After waits of 0.2, 0.4, 0.8, 1.6 and 3.2 s, in 8 s.
        assert_eq!((threads[0], trials), (2, 5));
    }

    #[test]
    fn a_stall_is_no_reason_for_another_thread() {
        let mut governor = Governor::new(2);
        governor.note_round(PERIOD, false);
        assert!(governor.review(PERIOD, 1_000_000));
        assert_eq!(governor.threads(), 1);
    }

    #[test]
    fn a_lab_whose_every_round_is_as_long_as_a_stall_gets_another_thread() {
        for round in [PERIOD, 20 * PERIOD] {
            let mut governor = Governor::new(2);
            for number in 1..=2 {
                governor.note_round(round, false);
                assert!(governor.review(number * round, number * 5000));
            }
            assert_eq!(governor.threads(), 2);
        }
    }
}
