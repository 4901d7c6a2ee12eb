//! A thread for work that would hold up the watches, the Lease and the probes.

use std::{io, sync::mpsc, thread};

use tokio::sync::oneshot;

/// As much as the command line's main thread has for the same work.
const STACK_BYTES: usize = 8 << 20;

type Job<T> = Box<dyn FnOnce(&mut T) + Send>;

/// Owns a `T`, and runs jobs on it in the order in which they come.
pub struct Thread<T>(mpsc::Sender<Job<T>>);

impl<T: Default + 'static> Thread<T> {
    pub fn start(name: &str) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job<T>>();
        thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(move || {
            let mut owned = T::default();
            jobs.iter().for_each(|job| job(&mut owned));
        })?;
        Ok(Self(sender))
    }

    /// Passes on a panic of the thread, which stops the controller.
    pub async fn run<R: Send + 'static>(&self, job: impl FnOnce(&mut T) -> R + Send + 'static) -> R {
        let (answer, answered) = oneshot::channel();
        self.0.send(Box::new(move |owned| _ = answer.send(job(owned)))).ok();
        answered.await.expect("the thread has panicked")
    }
}
