//! Tables as the hub's APIs take and give them: `{"table": [rows]}`.

mod read;
mod write;

pub use self::{
    read::{read_slice, read_stream},
    write::{Style, write_tables},
};
