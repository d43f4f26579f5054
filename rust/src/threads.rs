//! Threads, cancellation and progress.
//!
//! Each call starts scoped threads of its own and works beside them. With no pool that outlives a
//! call, a forked child has nothing to inherit, and a short call never queues behind a long one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// How often the watcher is called. Each call may have to wait for Python's lock.
const WATCH_EVERY: Duration = Duration::from_millis(100);

/// The least work, in rough nanoseconds, that repays starting a thread.
pub const MIN_NS_PER_THREAD: u64 = 150_000;

/// A function that is told the amount of work done, on the calling thread only. If it returns an
/// error, the run stops.
pub type Watcher<'a> = &'a (dyn Fn(u64) -> Result<()> + Sync);

/// One call's threads and the state that they share.
pub struct Run<'a> {
    threads: usize,
    watcher: Watcher<'a>,
    caller: ThreadId,
    watched: Mutex<Instant>,
    done: AtomicU64,
    stopped: AtomicBool,
}

impl<'a> Run<'a> {
    pub fn new(threads: usize, watcher: Watcher<'a>) -> Self {
        Self {
            threads: threads.max(1),
            watcher,
            caller: thread::current().id(),
            watched: Mutex::new(Instant::now()),
            done: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
        }
    }

    /// A run that nothing interrupts.
    pub fn unwatched(threads: usize) -> Self {
        Self::new(threads, &|_| Ok(()))
    }

    /// The number of threads worth using on a job of `cost_ns` rough nanoseconds.
    pub fn threads_for(&self, cost_ns: u64) -> usize {
        (cost_ns / MIN_NS_PER_THREAD).clamp(1, self.threads as u64) as usize
    }

    /// Counts finished work, in whatever unit the watcher expects.
    pub fn advance(&self, amount: u64) {
        self.done.fetch_add(amount, Relaxed);
    }

    /// Fails once the run should stop. Long loops call this at least every few milliseconds.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) {
            return Err(Error::Stopped);
        }
        if thread::current().id() == self.caller {
            let mut watched = lock(&self.watched);
            if watched.elapsed() >= WATCH_EVERY {
                (self.watcher)(self.done.load(Relaxed))?;
                *watched = Instant::now();
            }
        }
        Ok(())
    }

    /// Runs `job` on every task. `cost_ns` is their total cost in rough nanoseconds.
    pub fn for_each<T>(
        &self,
        cost_ns: u64,
        tasks: impl Iterator<Item = T> + Send,
        job: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let most = tasks.size_hint().1.unwrap_or(usize::MAX);
        let helpers = self.threads_for(cost_ns).min(most).saturating_sub(1);
        let tasks = Mutex::new(tasks);
        let stop = |_: &Error| self.stopped.store(true, Relaxed);
        let drain = || {
            let mut tasks = std::iter::from_fn(|| lock(&tasks).next());
            catch_panic(|| tasks.try_for_each(|task| self.check().and_then(|()| job(task))))
                .inspect_err(stop)
        };
        if helpers == 0 {
            return drain();
        }
        thread::scope(|scope| {
            // Nothing is sent: the channel closes when the last helper ends.
            let (alive, ended) = mpsc::channel::<()>();
            // If the system refuses a thread, the others take its share.
            let helpers: Vec<_> = std::iter::repeat_n(alive, helpers)
                .filter_map(|alive| {
                    let help = || {
                        let _alive = alive;
                        drain()
                    };
                    thread::Builder::new().spawn_scoped(scope, help).ok()
                })
                .collect();
            let mut outcome = drain();
            while outcome.is_ok()
                && ended.recv_timeout(WATCH_EVERY) == Err(mpsc::RecvTimeoutError::Timeout)
            {
                outcome = self.check().inspect_err(stop);
            }
            for helper in helpers {
                let theirs = helper.join().unwrap_or(Err(Error::Stopped));
                if theirs.is_err() && matches!(outcome, Ok(()) | Err(Error::Stopped)) {
                    outcome = theirs;
                }
            }
            outcome
        })
    }

    /// Like [`Run::for_each`], and returns the results in the order of the tasks.
    pub fn map<T, U: Send>(
        &self,
        cost_ns: u64,
        tasks: impl ExactSizeIterator<Item = T> + Send,
        job: impl Fn(T) -> Result<U> + Sync,
    ) -> Result<Vec<U>> {
        let mut results: Vec<Option<U>> = (0..tasks.len()).map(|_| None).collect();
        self.for_each(cost_ns, tasks.zip(&mut results), |(task, result)| {
            *result = Some(job(task)?);
            Ok(())
        })?;
        Ok(results.into_iter().flatten().collect())
    }
}

/// Runs `job`, and turns a panic into an error, so that callers stop and roll back as for any other.
pub fn catch_panic<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<&str>().copied();
        let message = message.or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::Panic(message.unwrap_or("no message").into()))
    })
}

/// Locks `mutex` even if it is poisoned, since the thread that panicked reports its own error.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_keeps_the_order_of_its_tasks() {
        let squares = Run::unwatched(4).map(u64::MAX, 0..1000u32, |n| Ok(n * n));
        let expected: Vec<_> = (0..1000).map(|n| n * n).collect();
        assert_eq!(squares.unwrap(), expected);
    }

    #[test]
    fn the_cause_of_a_failure_wins_over_the_threads_that_it_stopped() {
        let outcome = Run::unwatched(4).for_each(u64::MAX, 0.., |n: u64| match n {
            5000 => Err(Error::Invalid("the cause".into())),
            _ => Ok(()),
        });
        assert_eq!(outcome.unwrap_err().to_string(), "the cause");
    }

    #[test]
    fn a_panic_stops_the_other_threads_and_keeps_its_message() {
        let outcome = Run::unwatched(4).for_each(u64::MAX, 0.., |n: u64| {
            assert!(n != 5000, "task {n} broke");
            Ok(())
        });
        assert!(matches!(outcome, Err(Error::Panic(message)) if message == "task 5000 broke"));
    }

    #[test]
    fn a_watcher_stops_endless_work() {
        let run = Run::new(3, &|_| Err(Error::Invalid("enough".into())));
        let outcome = run.for_each(u64::MAX, std::iter::repeat(()), |()| Ok(()));
        assert_eq!(outcome.unwrap_err().to_string(), "enough");
    }
}
