//! `reverse`: a structure, as a tree for people or as a file for a project.

use std::{
    collections::HashSet,
    io::{self, Write},
};

use unicode_width::UnicodeWidthStr;
use weft_formats::read::Meter;
use weft_model::{Asset, Diagnostic, Structure, reversing::Recipe, run::Status, structure::Node};

use crate::{arguments::Reverse, console, files::current_folder};

pub fn reverse(call: &Reverse) -> Result<Status, Diagnostic> {
    let recipe = Recipe { files: call.files.clone(), options: call.reading.options(), root: call.root.clone() };
    let job = weft_engine::Job { folder: current_folder()?, ..Default::default() };
    let reversed = match weft_workbench::reverse::reverse(&job, &recipe, &Meter::default()) {
        Ok(reversed) => reversed,
        Err(problem) => return Ok(console::fail(&problem)),
    };
    reversed.notes.iter().for_each(console::tell);
    Ok(console::print(|out| match call.json {
        true => out.write_all(reversed.structure.to_json().as_bytes()),
        false => print_tree(&reversed.structure, out),
    }))
}

fn print_tree(structure: &Structure, out: &mut dyn Write) -> io::Result<()> {
    const WIDEST: usize = 48;
    let (mut lines, mut listed) = (Vec::new(), HashSet::new());
    let mut pending: Vec<(usize, &Node)> = vec![(0, &structure.root)];
    while let Some((depth, node)) = pending.pop() {
        // A definition is listed where it first appears, because it may hold itself.
        let is_first = node.definition.as_ref().is_none_or(|name| listed.insert(name));
        if is_first {
            pending.extend(structure.children_of(node).iter().rev().map(|child| (depth + 1, child)));
        }
        let shared =
            node.definition.iter().map(|name| format!(" ({name}{})", if is_first { "" } else { ", as above" }));
        let words = [format!("{}{}", "  ".repeat(depth), node.label()), node.summary() + &shared.collect::<String>()];
        lines.push(words.map(|text| console::printable(&text)));
    }
    let width = lines.iter().map(|[name, _]| name.width()).max().unwrap_or(0).min(WIDEST);
    let padding = |name: &str| " ".repeat(width.saturating_sub(name.width()));
    lines.iter().try_for_each(|[name, summary]| writeln!(out, "{name}{}  {summary}", padding(name)))
}
