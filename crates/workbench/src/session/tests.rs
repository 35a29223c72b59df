//! Runs tests on a thread of their own, and tells of each as it ends.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{Sender, channel},
    },
    thread,
};

use weft_engine::Control;
use weft_model::{
    message::Event,
    test::{TestResult, Verdict},
};

use super::{Emit, guarded};
use crate::testing::Tester;

pub struct Tests {
    work: Sender<(Tester, Vec<String>, bool)>,
    is_closed: Arc<AtomicBool>,
}

impl Tests {
    pub fn start(emit: Emit) -> Self {
        let (work, received) = channel::<(Tester, Vec<String>, bool)>();
        let is_closed = Arc::new(AtomicBool::new(false));
        let is_unwanted = is_closed.clone();
        thread::spawn(move || {
            for (tester, names, update) in received {
                for name in names.into_iter().take_while(|_| !is_unwanted.load(Relaxed)) {
                    let result = guarded(|| tester.run(&name, update, &Control::default())).unwrap_or_else(|problem| {
                        TestResult { name, verdict: Verdict::Failed, problems: vec![problem], ..TestResult::default() }
                    });
                    // Another project may be open by now, with a test of the same name.
                    if !is_unwanted.load(Relaxed) {
                        emit(Event::Tested(result));
                    }
                }
            }
        });
        Self { work, is_closed }
    }

    pub fn run(&self, tester: Tester, names: Vec<String>, update: bool) {
        self.work.send((tester, names, update)).ok();
    }
}

impl Drop for Tests {
    fn drop(&mut self) {
        self.is_closed.store(true, Relaxed);
    }
}
