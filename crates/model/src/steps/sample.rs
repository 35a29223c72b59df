use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{About, Family, ONE_INPUT, StepSettings, counted};

/// Keeps rows picked at random, in their order. The same input and seed always give the same rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    #[schemars(title = "Keep")]
    pub size: Size,
    /// An input with fewer rows is kept whole.
    #[schemars(extend("x-when" = {"size": "rows"}))]
    pub rows: u64,
    #[schemars(title = "This many rows", extend("x-when" = {"size": "share"}))]
    pub share: u64,
    /// With 100, the share is a percentage.
    #[schemars(title = "Out of every", extend("x-when" = {"size": "share"}))]
    pub out_of: u64,
    /// Another number picks other rows.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    #[default]
    #[schemars(title = "A number of rows")]
    Rows,
    /// Exactly that share of all the rows, to the nearest row.
    #[schemars(title = "A share of the rows")]
    Share,
}

impl Default for Sample {
    fn default() -> Self {
        Self { size: Size::Rows, rows: 100, share: 10, out_of: 100, seed: 1 }
    }
}

impl StepSettings for Sample {
    const ABOUT: About =
        About { label: "Sample", family: Family::Analysis, icon: "dice-five", inputs: ONE_INPUT, can_reject: false };

    fn summary(&self) -> String {
        match (self.size, self.out_of) {
            (Size::Rows, _) => counted(self.rows as usize, "row"),
            (Size::Share, 100) => format!("{}%", self.share),
            (Size::Share, out_of) => format!("{} in {out_of}", self.share),
        }
    }
}
