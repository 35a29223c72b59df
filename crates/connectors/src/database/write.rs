//! The write modes, and finding the rows that a database refuses, for every system.

use std::collections::HashMap;

use arrow::{
    array::{RecordBatch, UInt32Array},
    compute::take_record_batch,
    row::{RowConverter, SortField},
};
use weft_model::{catalogue::Column, steps::write_table::WriteMode};

use super::{Driver, Fault, Result, Target, Transaction, Value};

/// How rows are written to one table. To replace is to insert, once the table has been cleared.
#[derive(Clone, Debug)]
pub struct Writing {
    pub mode: WriteMode,
    pub target: Target,
    /// The column whose value in the table is wanted for each row.
    pub identity: Option<Column>,
}

/// What became of one row.
#[derive(Clone, Debug)]
pub enum Fate {
    /// With its identity, if that was wanted.
    Written(Value<'static>),
    /// No row of the table has its keys.
    Unmatched,
    Refused(Fault),
}

impl Writing {
    /// Gives the fate of each row. Unless it `goes_on`, it ends with the first that is refused.
    pub async fn write(&self, driver: &mut dyn Driver, rows: &RecordBatch, goes_on: bool) -> Result<Vec<Fate>> {
        if driver.dialect().transaction(Transaction::Mark).is_none() {
            return self.write_unguarded(driver, rows, goes_on).await;
        }
        let (mut fates, mut pending) = (Vec::with_capacity(rows.num_rows()), vec![rows.clone()]);
        while let Some(rows) = pending.pop() {
            driver.transaction(Transaction::Mark).await?;
            match self.apply(driver, &rows).await {
                Ok(written) => {
                    driver.transaction(Transaction::Keep).await?;
                    fates.extend(written);
                }
                Err(Fault::Row(cause)) => {
                    // Some refusals end the whole transaction, and the savepoint with it.
                    driver.transaction(Transaction::Undo).await.map_err(|_| Fault::Statement(cause.clone()))?;
                    let (count, half) = (rows.num_rows(), rows.num_rows() / 2);
                    if count > 1 {
                        pending.extend([rows.slice(half, count - half), rows.slice(0, half)]);
                        continue;
                    }
                    fates.push(Fate::Refused(Fault::Row(cause)));
                    if !goes_on {
                        break;
                    }
                }
                Err(other) => return Err(other),
            }
        }
        Ok(fates)
    }

    /// Without savepoints nothing can be taken back, so only the refusals that the driver foresees spare the others.
    async fn write_unguarded(&self, driver: &mut dyn Driver, rows: &RecordBatch, goes_on: bool) -> Result<Vec<Fate>> {
        let mut fates = vec![Fate::Unmatched; rows.num_rows()];
        if goes_on && !self.mode.needs_keys() {
            for (row, fault) in driver.refusals(&self.target, rows).await? {
                fates[row] = Fate::Refused(fault);
            }
        }
        let others: Vec<usize> = (0..fates.len()).filter(|row| matches!(fates[*row], Fate::Unmatched)).collect();
        if !others.is_empty() {
            let written = self.apply(driver, &rows_at(rows, &others)?).await?;
            others.into_iter().zip(written).for_each(|(row, fate)| fates[row] = fate);
        }
        Ok(fates)
    }

    async fn apply(&self, driver: &mut dyn Driver, rows: &RecordBatch) -> Result<Vec<Fate>> {
        if !self.mode.needs_keys() {
            return self.insert(driver, rows).await;
        }
        let mut fates = vec![Fate::Unmatched; rows.num_rows()];
        for round in self.rounds(rows)? {
            let written = self.apply_by_key(driver, &rows_at(rows, &round)?).await?;
            round.into_iter().zip(written).for_each(|(row, fate)| fates[row] = fate);
        }
        Ok(fates)
    }

    async fn insert(&self, driver: &mut dyn Driver, rows: &RecordBatch) -> Result<Vec<Fate>> {
        let target = Target { keys: 0, ..self.target.clone() };
        let identities = match &self.identity {
            Some(identity) => driver.insert_returning(&target, rows, identity).await?,
            None => driver.insert(&target, rows).await.map(|()| vec![Value::Null; rows.num_rows()])?,
        };
        Ok(identities.into_iter().map(Fate::Written).collect())
    }

    /// The first row for each key, then the second for each, and so on, so that the last one wins.
    fn rounds(&self, rows: &RecordBatch) -> Result<Vec<Vec<usize>>> {
        let keys = &rows.columns()[rows.num_columns() - self.target.keys..];
        let converter = RowConverter::new(keys.iter().map(|key| SortField::new(key.data_type().clone())).collect())?;
        let (keys, mut rounds) = (converter.convert_columns(keys)?, Vec::<Vec<usize>>::new());
        let mut seen = HashMap::with_capacity(rows.num_rows());
        for (row, key) in keys.iter().enumerate() {
            let round = *seen.entry(key).and_modify(|round| *round += 1).or_insert(0);
            match rounds.get_mut(round) {
                Some(round) => round.push(row),
                None => rounds.push(vec![row]),
            }
        }
        Ok(rounds)
    }

    async fn apply_by_key(&self, driver: &mut dyn Driver, rows: &RecordBatch) -> Result<Vec<Fate>> {
        let first_key = rows.num_columns() - self.target.keys;
        let (by_key, keys) = self.part(rows, |place, _| place >= first_key)?;
        let (changing, changes) = self.part(rows, |place, column| place >= first_key || !column.is_identity)?;
        let counts = match self.mode {
            WriteMode::Delete => driver.delete(&by_key, &keys).await?,
            _ if changing.columns.len() > changing.keys => driver.update(&changing, &changes).await?,
            _ => driver
                .find(&by_key, &keys, &by_key.columns[0])
                .await?
                .iter()
                .map(|found| found.is_some().into())
                .collect(),
        };
        let (missing, matched): (Vec<usize>, Vec<usize>) = (0..counts.len()).partition(|row| counts[*row] == 0);
        let identities = match self.identity.as_ref().filter(|_| !matched.is_empty() && self.mode != WriteMode::Delete)
        {
            Some(identity) => driver.find(&by_key, &rows_at(&keys, &matched)?, identity).await?,
            None => vec![None; matched.len()],
        };
        let mut fates = vec![Fate::Unmatched; rows.num_rows()];
        for (row, identity) in matched.into_iter().zip(identities) {
            fates[row] = Fate::Written(identity.unwrap_or(Value::Null));
        }
        if self.mode == WriteMode::Upsert && !missing.is_empty() {
            let inserted = self.insert(driver, &rows_at(rows, &missing)?).await?;
            missing.into_iter().zip(inserted).for_each(|(row, fate)| fates[row] = fate);
        }
        Ok(fates)
    }

    /// Some of the columns, among them the keys.
    fn part(&self, rows: &RecordBatch, keeps: impl Fn(usize, &Column) -> bool) -> Result<(Target, RecordBatch)> {
        let all = self.target.columns.iter().cloned().enumerate();
        let (places, columns): (Vec<usize>, _) = all.filter(|(place, column)| keeps(*place, column)).unzip();
        Ok((Target { columns, ..self.target.clone() }, rows.project(&places)?))
    }
}

/// The places are in rising order.
fn rows_at(rows: &RecordBatch, places: &[usize]) -> Result<RecordBatch> {
    if places.len() == rows.num_rows() || rows.num_columns() == 0 {
        return Ok(rows.slice(0, places.len()));
    }
    Ok(take_record_batch(rows, &UInt32Array::from_iter_values(places.iter().map(|place| *place as u32)))?)
}
