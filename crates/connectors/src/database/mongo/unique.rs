//! A refused write ends MongoDB's whole transaction. So where the other rows are to land, refusals are foreseen.

use std::collections::HashSet;

use arrow::array::RecordBatch;
use futures::TryStreamExt;
use mongodb::{
    ClientSession, Collection, IndexModel,
    bson::{Bson, Document, doc},
};

use super::{ID, documents, rows::value_of};
use crate::database::{Fault, Result, Target, sql::listed};

/// The rows that cannot become documents, and those that repeat a unique key.
pub async fn refusals(
    collection: &Collection<Document>,
    session: &mut ClientSession,
    target: &Target,
    rows: &RecordBatch,
) -> Result<Vec<(usize, Fault)>> {
    let mut made: Vec<Result<Document>> = (0..rows.num_rows()).map(|row| documents::one(target, rows, row)).collect();
    let indexes: Vec<IndexModel> = collection.list_indexes().await?.try_collect().await?;
    let is_unique = |index: &&IndexModel| {
        index.options.as_ref().is_some_and(|it| it.unique == Some(true) && it.partial_filter_expression.is_none())
    };
    let keys =
        indexes.iter().filter(is_unique).map(|index| index.keys.keys().cloned().collect()).chain([vec![ID.to_owned()]]);
    for key in keys.collect::<Vec<Vec<String>>>() {
        let values =
            |document: &Document| key.iter().map(|name| document.get(name).cloned()).collect::<Option<Vec<Bson>>>();
        let spelled = |values: Vec<Bson>| listed(values.iter().map(|value| value_of(value).to_json()), ", ");
        let filter = |values: Vec<Bson>| {
            Document::from_iter(key.iter().cloned().zip(values.into_iter().map(documents::equal_to)))
        };
        let wanted: Vec<Document> = made.iter().flatten().filter_map(values).map(filter).collect();
        if wanted.is_empty() {
            continue;
        }
        let mut stored = collection.find(doc! { "$or": wanted }).session(&mut *session).await?;
        let stored: Vec<Document> = stored.stream(session).try_collect().await?;
        let mut taken: HashSet<String> = stored.iter().filter_map(values).map(spelled).collect();
        for document in &mut made {
            if let Some(value) =
                document.as_ref().ok().and_then(values).map(spelled).filter(|value| !taken.insert(value.clone()))
            {
                *document = Err(Fault::Row(format!("duplicate key: ({}) = ({value})", key.join(", "))));
            }
        }
    }
    Ok(made.into_iter().enumerate().filter_map(|(row, document)| Some((row, document.err()?))).collect())
}
