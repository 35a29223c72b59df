//! The wires that leave one step during a run.
//!
//! A step waits while a wire is full, which keeps memory flat. But where a wire splits and rejoins, one reader may not
//! start until another has finished. So when a reader is starving while another takes nothing, rows pile up for the
//! latter in the stash.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use arrow::array::RecordBatch;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    explain::Failure,
    flow::Batches,
    stash::{Held, Stash},
};

/// How many batches a wire holds before its step waits.
const DEPTH: usize = 2;
/// How long a reader may take nothing before rows pile up for it. It affects speed and disk use, never results.
const PATIENCE: Duration = Duration::from_millis(40);

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct State {
    items: VecDeque<Result<Item, Failure>>,
    ended: bool,
    abandoned: bool,
    starving: bool,
    stalled: bool,
}

enum Item {
    Ready(RecordBatch),
    Held(Held),
}

/// The reading end of a wire.
struct Reader(Arc<Queue>);

impl Reader {
    async fn next(&self) -> Option<Result<RecordBatch, Failure>> {
        loop {
            let (item, ended) = {
                let mut state = self.0.state.lock();
                let item = state.items.pop_front();
                (state.starving, state.stalled) = (item.is_none(), false);
                (item, state.ended)
            };
            self.0.drained.notify_one();
            match item {
                Some(Ok(Item::Ready(batch))) => return Some(Ok(batch)),
                Some(Ok(Item::Held(held))) => return Some(held.get()),
                Some(Err(failure)) => return Some(Err(failure)),
                None if ended => return None,
                None => self.0.filled.notified().await,
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        *self.0.state.lock() = State { abandoned: true, ..State::default() };
        self.0.drained.notify_one();
    }
}

pub struct Outlets {
    /// Each wire, with the index of the port that it leaves.
    wires: Vec<(usize, Arc<Queue>)>,
    stash: Arc<Stash>,
}

impl Outlets {
    pub fn new(stash: Arc<Stash>) -> Self {
        Self { wires: Vec::new(), stash }
    }

    pub fn connect(&mut self, port: usize) -> Batches {
        let queue = Arc::<Queue>::default();
        self.wires.push((port, queue.clone()));
        stream::unfold(Reader(queue), async |reader| Some((reader.next().await?, reader))).boxed()
    }

    pub fn is_wired(&self) -> bool {
        !self.wires.is_empty()
    }

    /// Whether the step has wires and all of their readers have had enough.
    pub fn is_abandoned(&self) -> bool {
        self.is_wired() && self.wires.iter().all(|(_, queue)| queue.state.lock().abandoned)
    }

    pub async fn send(&self, port: usize, batch: RecordBatch) -> Result<(), Failure> {
        for (_, queue) in self.wires.iter().filter(|(from, _)| *from == port) {
            let has_room = self.wait_for_room(queue).await;
            let item = if has_room { Item::Ready(batch.clone()) } else { Item::Held(self.stash.put(batch.clone())?) };
            let mut state = queue.state.lock();
            if !state.abandoned {
                state.items.push_back(Ok(item));
                state.starving = false;
            }
            queue.filled.notify_one();
        }
        Ok(())
    }

    async fn wait_for_room(&self, queue: &Queue) -> bool {
        loop {
            let (is_full, stalled) = {
                let state = queue.state.lock();
                (state.items.len() >= DEPTH, state.stalled)
            };
            if !is_full || stalled {
                return !is_full;
            }
            let took_nothing = tokio::time::timeout(PATIENCE, queue.drained.notified()).await.is_err();
            if took_nothing && self.wires.iter().any(|(_, other)| other.state.lock().starving) {
                queue.state.lock().stalled = true;
            }
        }
    }

    /// Ends every wire. A failure travels behind the rows before it, so one that lies past a Limit does not count.
    pub fn end(&self, outcome: Result<(), Failure>) {
        for (_, queue) in &self.wires {
            let mut state = queue.state.lock();
            if !std::mem::replace(&mut state.ended, true) {
                state.items.extend(outcome.clone().err().map(Err));
            }
            queue.filled.notify_one();
        }
    }
}

/// A step that vanishes, by a panic or by being aborted, must not look as if it had finished.
impl Drop for Outlets {
    fn drop(&mut self) {
        self.end(Err(Failure::Cancelled));
    }
}

/// The same rows for several readers, each at its own pace.
pub fn split(mut rows: Batches, readers: usize, stash: &Arc<Stash>) -> Vec<Batches> {
    if readers <= 1 {
        return [rows].into_iter().take(readers).collect();
    }
    let mut outlets = Outlets::new(stash.clone());
    let copies = (0..readers).map(|_| outlets.connect(0)).collect();
    tokio::spawn(async move {
        let pass_on = async {
            while let Some(batch) = rows.next().await.filter(|_| !outlets.is_abandoned()) {
                outlets.send(0, batch?).await?;
            }
            Ok(())
        };
        outlets.end(pass_on.await);
    });
    copies
}
