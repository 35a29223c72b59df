//! Connections live on threads of their own, so that a reader can block on them from any other thread.

use std::sync::{LazyLock, mpsc};

use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.thread_name("weft-stores").thread_stack_size(8 << 20).enable_all();
    builder.build().expect("the system can start threads")
});

pub(super) fn start<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(RUNTIME.spawn(work))
}

pub(super) async fn run<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    start(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Blocks until work on stores is done. Unlike an executor, it may be called within another.
pub fn wait<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, outcome) = mpsc::channel();
    let _task = start(async move { _ = sender.send(work.await) });
    outcome.recv().expect("work on a store does not panic")
}
