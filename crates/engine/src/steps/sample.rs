//! Once the rows are counted, each is kept with the chance `rows still wanted / rows still to come`. That gives
//! exactly the number asked for, and every choice of rows is as likely as any other.

use arrow::{array::BooleanArray, compute::filter_record_batch};
use futures::{StreamExt, TryStreamExt};
use weft_model::{
    Diagnostic,
    steps::{Sample, sample::Size},
};

use super::Transform;
use crate::{
    execution::Context,
    explain::Failure,
    flow::{Batches, Flow, Opened},
    stash::Spool,
};

impl Transform for Sample {
    fn transform(self, context: &Context, input: Flow) -> Result<impl Into<Opened>, Failure> {
        if self.size == Size::Share && (self.out_of == 0 || self.share > self.out_of) {
            let problem = Diagnostic::error(format!("{} out of {} is not a share", self.share, self.out_of));
            return Err(problem.advise("Give a part of the whole, such as 5 out of 100.").in_setting("/share").into());
        }
        let context = context.clone();
        Ok(Flow::later(input.schema, async move {
            let (held, mut to_come) = hold_counted(input.batches, &context).await?;
            let (share, out_of) = (u128::from(self.share), u128::from(self.out_of));
            let mut wanted = match self.size {
                Size::Rows => self.rows,
                Size::Share => ((u128::from(to_come) * share + out_of / 2) / out_of) as u64,
            };
            let mut dice = Dice(self.seed);
            let mut is_kept = move || {
                let is_kept = dice.below(to_come) < wanted;
                (wanted, to_come) = (wanted - u64::from(is_kept), to_come - 1);
                is_kept
            };
            let kept = held.replay().map(move |rows| {
                let rows = rows?;
                Ok(filter_record_batch(&rows, &(0..rows.num_rows()).map(|_| is_kept()).collect::<BooleanArray>())?)
            });
            Ok(kept.boxed())
        }))
    }
}

/// Waits for all of the rows, and counts them.
pub fn hold_counted(
    batches: Batches,
    context: &Context,
) -> impl Future<Output = Result<(Spool, u64), Failure>> + use<> {
    let stash = context.stash.clone();
    let held = batches.map(move |batch| batch.and_then(|batch| Ok((batch.num_rows() as u64, stash.put(batch)?))));
    async move {
        let (counts, held): (Vec<u64>, Vec<_>) = held.try_collect().await?;
        Ok((Spool(held.into()), counts.iter().sum()))
    }
}

/// SplitMix64. It is spelled out because a library may change its numbers, and a seed must keep its rows.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ (mixed >> 31)) * u128::from(limit)) >> 64) as u64
    }
}
