//! How the rows that a run gave differ from the expected ones, by row and field.

use std::collections::{BTreeMap, HashMap, VecDeque};

use indexmap::IndexMap;
use weft_model::{
    Type,
    expression::quote_name,
    preview::Cell,
    test::{Difference, Expected, FieldType, FieldTypes, Row, cell_of},
};

use super::rows::Table;

/// How much of a whole row a difference quotes.
const QUOTED_CHARACTERS: usize = 160;

pub fn differences(step: &str, expected: &Expected, rows: &[Row], found: &Table) -> Vec<Difference> {
    let mut list = Differences { step, list: Vec::new() };
    let mut ignored = expected.ignore.clone();
    // With no rows, a run may not know its fields.
    if !expected.fields.is_empty() && !found.fields.is_empty() {
        list.compare_fields("", &expected.fields, &found.fields, &ignored);
        // A field that came or went is told once, and not again for each row.
        let is_shared = |name: &&String| expected.fields.contains_key(*name) && found.fields.contains_key(*name);
        ignored.extend(expected.fields.keys().chain(found.fields.keys()).filter(|name| !is_shared(name)).cloned());
    }
    let flatten = |rows| -> Vec<Flat> { <[Row]>::iter(rows).map(|row| Flat::of(row, &ignored)).collect() };
    list.compare_rows(&flatten(rows), &flatten(&found.rows), expected.any_order);
    list.list
}

/// A row's single values by their paths. A field that is null is the same as one that is left out.
struct Flat {
    /// Each as it is spelled.
    spelled: IndexMap<String, String>,
    /// Each in a form in which equal values are equal texts.
    values: BTreeMap<String, String>,
}

impl Flat {
    fn of(row: &Row, ignored: &[String]) -> Self {
        let mut flat = Self { spelled: IndexMap::new(), values: BTreeMap::new() };
        if let Cell::Object(entries) = cell_of(row.json()) {
            let compared = entries.into_iter().filter(|(name, cell)| *cell != Cell::Null && !ignored.contains(name));
            compared.for_each(|(name, cell)| flat.add(quote_name(&name), cell));
        }
        flat
    }

    fn add(&mut self, path: String, cell: Cell) {
        let is_set = |(_, cell): &(String, Cell)| *cell != Cell::Null;
        let (spelled, value) = match cell {
            Cell::Object(entries) if entries.iter().any(is_set) => {
                let entries = entries.into_iter().filter(is_set);
                return entries.for_each(|(name, cell)| self.add(format!("{path}.{}", quote_name(&name)), cell));
            }
            Cell::List(items, 1..) => {
                return items.into_iter().zip(1..).for_each(|(item, place)| self.add(format!("{path}[{place}]"), item));
            }
            Cell::Object(_) => ("{}".into(), None),
            Cell::List(..) => ("[]".into(), None),
            Cell::Null => ("a null item".into(), None),
            Cell::Text(text) => (serde_json::Value::from(text).to_string(), None),
            Cell::Number(number) => (number.clone(), Some(exact_value(&number))),
            Cell::Other(word) => (word, None),
        };
        self.values.insert(path.clone(), value.unwrap_or_else(|| spelled.clone()));
        self.spelled.insert(path, spelled);
    }

    /// How many values two rows share.
    fn likeness(&self, other: &Self) -> usize {
        self.values.iter().filter(|(path, value)| other.values.get(*path) == Some(value)).count()
    }

    fn quoted(&self) -> String {
        let values: Vec<String> = self.spelled.iter().map(|(path, value)| format!("{path} = {value}")).collect();
        let words = format!("a row with {}", if values.is_empty() { "only nulls".into() } else { values.join(", ") });
        words
            .char_indices()
            .nth(QUOTED_CHARACTERS)
            .map_or_else(|| words.clone(), |(end, _)| format!("{}…", &words[..end]))
    }
}

/// `12.50`, `12.5` and `1.25e1` all give `125e-1`. No digit is lost to a float.
fn exact_value(number: &str) -> String {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let Ok(exponent) = exponent.parse::<i32>() else { return number.into() };
    let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    let trimmed = digits.trim_end_matches('0');
    let exponent = i64::from(exponent) + (digits.len() - trimmed.len()) as i64 - fraction.len() as i64;
    if trimmed.is_empty() { "0".into() } else { format!("{sign}{}e{exponent}", trimmed.trim_start_matches('0')) }
}

struct Differences<'a> {
    step: &'a str,
    list: Vec<Difference>,
}

impl Differences<'_> {
    fn add(&mut self, index: Option<usize>, field: &str, expected: impl ToString, found: impl ToString) {
        let (step, row, field) = (self.step.into(), index.map(|index| index + 1), field.into());
        self.list.push(Difference { step, row, field, expected: expected.to_string(), found: found.to_string() });
    }

    fn compare_fields(&mut self, within: &str, expected: &FieldTypes, found: &FieldTypes, ignored: &[String]) {
        let added = found.keys().filter(|name| !expected.contains_key(*name));
        for name in expected.keys().chain(added).filter(|name| !ignored.contains(name)) {
            let path = format!("{within}{}", quote_name(name));
            match (expected.get(name), found.get(name)) {
                (Some(expected), Some(found)) => self.compare_types(&path, expected, found),
                (Some(expected), None) => self.add(None, &path, expected, "no such field"),
                (None, found) => found.into_iter().for_each(|found| self.add(None, &path, "no such field", found)),
            }
        }
        let order = |own: &FieldTypes, other: &FieldTypes| {
            let shared = own.keys().filter(|name| other.contains_key(*name) && !ignored.contains(name));
            format!("the order {}", shared.map(|name| quote_name(name)).collect::<Vec<_>>().join(", "))
        };
        if order(expected, found) != order(found, expected) {
            self.add(None, within.trim_end_matches('.'), order(expected, found), order(found, expected));
        }
    }

    fn compare_types(&mut self, path: &str, expected: &FieldType, found: &FieldType) {
        match (expected, found) {
            (FieldType::Object(expected), FieldType::Object(found)) => {
                self.compare_fields(&format!("{path}."), expected, found, &[]);
            }
            (FieldType::List([expected]), FieldType::List([found])) => self.compare_types(path, expected, found),
            // Nothing but nulls tells no type, and the rows show whether there should be more.
            _ if expected.kind() == found.kind() || found.kind() == Type::Null => {}
            _ => self.add(None, path, expected, found),
        }
    }

    /// Equal rows are paired first, so that one row too many does not make all later ones differ.
    fn compare_rows(&mut self, expected: &[Flat], found: &[Flat], any_order: bool) {
        let pairs = equal_rows(expected, found);
        let in_order = longest_rising(&pairs);
        if any_order {
            let unpaired = |count: usize, side: fn(&(usize, usize)) -> usize| {
                let mut is_free = vec![true; count];
                pairs.iter().for_each(|pair| is_free[side(pair)] = false);
                (0..count).filter(|index| is_free[*index]).collect()
            };
            let (missing, extra) = (unpaired(expected.len(), |pair| pair.0), unpaired(found.len(), |pair| pair.1));
            return self.compare_stretch(expected, missing, found, extra);
        }
        if pairs.len() == expected.len() && pairs.len() == found.len() {
            if let Some((index, place)) = pairs.into_iter().find(|(index, place)| index != place) {
                self.add(Some(index), "", "this row here", format!("it as row {}: only the order differs", place + 1));
            }
            return;
        }
        let mut next = (0, 0);
        for (index, place) in in_order.into_iter().chain([(expected.len(), found.len())]) {
            self.compare_stretch(expected, (next.0..index).collect(), found, (next.1..place).collect());
            next = (index + 1, place + 1);
        }
    }

    /// Goes through rows that have no equal. Where one side has more of them, the least alike are the odd ones out.
    fn compare_stretch(&mut self, expected: &[Flat], missing: Vec<usize>, found: &[Flat], extra: Vec<usize>) {
        let (mut missing, mut extra) = (&missing[..], &extra[..]);
        let likeness = |index: usize, place: usize| expected[index].likeness(&found[place]);
        loop {
            let (takes_expected, takes_found) = match (missing, extra) {
                ([], []) => return,
                ([], _) | (_, []) => (!missing.is_empty(), !extra.is_empty()),
                ([a, b, ..], [x, ..]) if missing.len() > extra.len() && likeness(*b, *x) > likeness(*a, *x) => {
                    (true, false)
                }
                ([a, ..], [x, y, ..]) if extra.len() > missing.len() && likeness(*a, *y) > likeness(*a, *x) => {
                    (false, true)
                }
                _ => (true, true),
            };
            match (takes_expected, takes_found) {
                (true, true) => self.compare_row(missing[0], &expected[missing[0]], &found[extra[0]]),
                (true, false) => self.add(Some(missing[0]), "", expected[missing[0]].quoted(), "no such row"),
                (false, _) => self.add(Some(extra[0]), "", "no such row", found[extra[0]].quoted()),
            }
            (missing, extra) = (&missing[takes_expected.into()..], &extra[takes_found.into()..]);
        }
    }

    fn compare_row(&mut self, index: usize, expected: &Flat, found: &Flat) {
        let added = found.spelled.keys().filter(|path| !expected.spelled.contains_key(*path));
        for path in expected.spelled.keys().chain(added) {
            if expected.values.get(path) != found.values.get(path) {
                let spelled = |flat: &Flat| flat.spelled.get(path).map_or("null", String::as_str).to_owned();
                self.add(Some(index), path, spelled(expected), spelled(found));
            }
        }
    }
}

/// The places of equal rows on both sides, in the order of the expected ones. Rows that stand in the same place are
/// paired before any others.
fn equal_rows(expected: &[Flat], found: &[Flat]) -> Vec<(usize, usize)> {
    let stays = |index: usize| expected.get(index).zip(found.get(index)).is_some_and(|(a, b)| a.values == b.values);
    let mut places: HashMap<_, VecDeque<usize>> = HashMap::new();
    for place in (0..found.len()).filter(|place| !stays(*place)) {
        places.entry(&found[place].values).or_default().push_back(place);
    }
    let pair =
        |index| Some((index, if stays(index) { index } else { places.get_mut(&expected[index].values)?.pop_front()? }));
    (0..expected.len()).filter_map(pair).collect()
}

/// The most pairs whose second places rise too.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // `ends[n]` is the pair that ends the best chain of n + 1 so far.
    let (mut ends, mut before): (Vec<usize>, Vec<Option<usize>>) = Default::default();
    for (index, (_, place)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < *place);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        ends.splice(length..ends.len().min(length + 1), [index]);
    }
    let mut chain: Vec<_> = std::iter::successors(ends.last().copied(), |at| before[*at]).map(|at| pairs[at]).collect();
    chain.reverse();
    chain
}
