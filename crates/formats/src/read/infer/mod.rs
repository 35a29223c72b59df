//! From cells to types: a [`shape::Shape`] sums up what was seen, and a [`reading::Reading`] says how to read it.

pub mod declared;
pub mod main_list;
pub mod moment;
pub mod names;
pub mod number;
pub mod reading;
pub mod shape;
pub mod values;
