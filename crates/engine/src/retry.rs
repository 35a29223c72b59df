//! Trying again, with backoff, what may have failed for a passing reason.

use weft_model::{Diagnostic, StepId, pipeline::Retry};

use crate::{execution::Execution, execution::Mode, explain::Failure};

impl Execution {
    /// Only a run tries again: a preview should show a failure at once.
    pub fn retry_of(&self, step: &StepId) -> Retry {
        let step = self.pipeline().steps.get(step).filter(|step| step.settings.kind().reaches_outside());
        step.filter(|_| self.mode == Mode::Run).map(|step| step.retry).unwrap_or_default()
    }

    /// Calls `attempt`, which is told whether it is the last, until it succeeds or the step's tries are used up. A
    /// mistake in the project is not tried again.
    pub async fn retrying<T, F>(&self, step: &StepId, mut attempt: impl FnMut(bool) -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let retry = self.retry_of(step);
        for (tries, wait) in (1..).zip(retry.waits()) {
            match attempt(false).await {
                Err(Failure::Failed(problem)) if !self.calls.is_too_deep() => {
                    let cause = format!("try {tries} of {} failed: {}", u64::from(retry.times) + 1, problem.cause);
                    self.add_note(Diagnostic::note(cause).at(problem.place.clone()).in_step(step));
                }
                outcome => return outcome,
            }
            self.control.token.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Failure::Cancelled)?;
        }
        attempt(true).await
    }

    /// As [`Self::retrying`], on one of the engine's threads that may block.
    pub fn retrying_here<T>(&self, step: &StepId, attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
        futures::executor::block_on(self.retrying(step, |_| std::future::ready(attempt())))
    }
}
