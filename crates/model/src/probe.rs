//! What the designer asks of the system behind an account, which need not have been saved.

use serde::{Deserialize, Serialize};

use crate::{
    account::Connection,
    catalogue::{Listed, Table},
    message::Folder,
    preview::Page,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub account: String,
    pub connection: Connection,
    pub environment: Option<String>,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Subject {
    /// Each attempt has a number of its own.
    Test(u32),
    Tables,
    /// Its columns and keys, and its first rows.
    Table(String),
    /// By its URL, or else the account's top.
    Folder(Option<String>),
    Tasks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Found {
    Tested(String),
    Tables(Vec<Listed>),
    Table(Table, Page),
    Folder(Folder),
    Tasks(Vec<String>),
}
