//! Finds a target's node in the text of a previewed file, where trees are indented.

use std::ops::Range;

use crate::{format::Format, naming::TEXT_FIELD};

/// The lines that show the node with these names, each with the bytes that are its own.
pub fn marks(lines: &[&str], format: Format, names: &[&str]) -> Vec<(usize, Range<usize>)> {
    let Some(last) = names.last() else { return Vec::new() };
    let in_each = |find: &dyn Fn(&str) -> Option<Range<usize>>| {
        lines.iter().enumerate().filter_map(|(number, line)| Some((number, find(line)?))).collect()
    };
    match format {
        Format::Xml | Format::Json => in_tree(lines, format == Format::Xml, names),
        Format::Jsonl => in_each(&|line| {
            let start = line.find(&format!("\"{last}\":"))?;
            let length = cells(&line[start..], &[',', '}']).first()?.end;
            Some(start..start + length)
        }),
        Format::Csv => {
            let header = lines.first().copied().unwrap_or_default();
            let separator = separator_in(header);
            let column = cells(header, &separator)
                .into_iter()
                .position(|cell| header[cell].trim_end().trim_matches('"') == names.join("."));
            in_each(&|line| cells(line, &separator).get(column?).cloned())
        }
        Format::FixedWidth | Format::Excel | Format::Parquet => Vec::new(),
    }
}

fn separator_in(header: &str) -> [char; 1] {
    [header.chars().find(|letter| ",;\t|".contains(*letter)).unwrap_or(',')]
}

/// The lines of a CSV file, with spaces after the values so that its columns line up on the screen.
pub fn aligned(text: &str) -> String {
    const WIDEST: usize = 40;
    let separator = separator_in(text.lines().next().unwrap_or_default());
    let rows: Vec<Vec<&str>> =
        text.lines().map(|line| cells(line, &separator).into_iter().map(|cell| &line[cell]).collect()).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count().min(WIDEST))).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<&str>| {
        let padded: Vec<String> = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
        padded.join(&separator[0].to_string()) + "\n"
    };
    rows.iter().map(line).collect()
}

fn cells(line: &str, separators: &[char]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut is_quoted) = (Vec::new(), 0, false);
    for (at, letter) in line.char_indices() {
        is_quoted ^= letter == '"';
        if !is_quoted && separators.contains(&letter) {
            found.push(start..at);
            start = at + 1;
        }
    }
    found.push(start..line.len());
    found
}

fn in_tree(lines: &[&str], is_xml: bool, names: &[&str]) -> Vec<(usize, Range<usize>)> {
    let local = |name: &'_ str| name.rsplit(['}', ':']).next().unwrap_or_default().to_owned();
    let attribute = names.last().and_then(|name| name.strip_prefix('@')).filter(|_| is_xml).map(local);
    let is_element = |name: &&&str| !is_xml || !(name.starts_with('@') || **name == TEXT_FIELD);
    let wanted: Vec<String> =
        names.iter().filter(is_element).map(|name| if is_xml { local(name) } else { (*name).into() }).collect();
    let mut open = Vec::<(usize, String)>::new();
    let path_of = |line: &&str| {
        let (text, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        let closes = text.starts_with("</") || text.starts_with(['}', ']']);
        open.retain(|(depth, _)| *depth < indent + usize::from(closes));
        let name = match is_xml {
            true => text.strip_prefix('<').and_then(|tag| tag.split([' ', '>', '/']).next()).map(local),
            false => text.strip_prefix('"').and_then(|key| key.split_once("\":")).map(|(key, _)| key.into()),
        };
        open.extend(name.filter(|name| !closes && !name.starts_with('?')).map(|name| (indent, name)));
        open.iter().map(|(_, name)| name.clone()).collect::<Vec<_>>()
    };
    let paths: Vec<Vec<String>> = lines.iter().map(path_of).collect();
    let own = |number: usize, rest: &[String]| match &attribute {
        None => rest.starts_with(&wanted).then(|| 0..lines[number].len()),
        Some(name) => {
            let start = lines[number].find(&format!("{name}=\"")).filter(|_| rest == wanted)?;
            Some(start..start + cells(&lines[number][start..], &[' ', '>', '/'])[0].end)
        }
    };
    // The rows lie as deep as the elements around them make them.
    let at_depth = |depth: usize| -> Vec<_> {
        paths.iter().enumerate().filter_map(|(number, path)| Some((number, own(number, path.get(depth..)?)?))).collect()
    };
    (0..5).map(at_depth).find(|found| !found.is_empty()).unwrap_or_default()
}
