//! A condition, built by pointing and clicking, above the expression that this writes.

use egui::Ui;
use egui_phosphor::regular as icon;
use weft_model::{
    Field, Type,
    condition::{Rule, Rules, Test},
    field::position_of,
    form::TextKind,
};

use super::{FormView, Spot, values::field_item};
use crate::{
    theme::{colors, size, space, text},
    widgets::{Button, IconButton, Input, Item, Select, bar, caption, columns},
};

impl FormView<'_> {
    pub(super) fn condition(&self, ui: &mut Ui, spot: &Spot, current: &str) -> Option<String> {
        let fields = self.fields_for(&spot.pointer, TextKind::Condition);
        // While the expression is being typed, rules that came and went would push it about.
        let memory = ui.scope_id().with("rules");
        // They also hold still until a press that ended the typing is over.
        let is_typing = ui.memory(|memory| memory.has_focus(ui.scope_id().with("expression")))
            || (ui.input(|input| input.pointer.any_down() || input.pointer.any_released())
                && Rules::parse(current).is_none());
        let last: Option<Rules> = ui.data(|data| data.get_temp(memory)).flatten();
        let parsed = Rules::parse(current).filter(|rules| !fields.is_empty() || !rules.rules.is_empty());
        let shown = if is_typing {
            last.map(|last| parsed.filter(|now| now.rules.len() == last.rules.len()).unwrap_or(last))
        } else {
            parsed
        };
        ui.data_mut(|data| data.insert_temp(memory, shown.clone()));
        let built = shown.and_then(|before| {
            let mut rules = before.clone();
            ui.push_id("rules", |ui| self.show_rules(ui, &mut rules, &fields));
            if spot.number.is_none() {
                ui.add_space(space::XS);
                caption(ui, "As an expression");
            }
            (rules != before).then(|| rules.spelled())
        });
        self.expression(ui, spot, TextKind::Condition, current).or(built)
    }

    fn show_rules(&self, ui: &mut Ui, rules: &mut Rules, fields: &[Field]) {
        ui.spacing_mut().item_spacing.y = space::XS;
        let mut number = 0;
        rules.rules.retain_mut(|rule| {
            number += 1;
            ui.push_id(number, |ui| self.show_rule(ui, rule, number, fields)).inner
        });
        let items: Vec<Item> = fields.iter().map(field_item).collect();
        let (mut added, is_several) = (None, rules.rules.len() > 1);
        let joining = |ui: &mut Ui| {
            let words = if rules.any { "Any may be true" } else { "All must be true" };
            if is_several && Button::link(words).icon(icon::SWAP).show(ui).clicked() {
                rules.any = !rules.any;
            }
        };
        bar(ui, size::SMALL_CONTROL, joining, |ui| {
            added = Select::list(&Button::link("Add condition").icon(icon::PLUS).show(ui), &items, None, true);
        });
        rules.rules.extend(added.map(|index| Rule::on(&fields[index].name, fields[index].kind)));
    }

    /// Tells whether the rule stays.
    fn show_rule(&self, ui: &mut Ui, rule: &mut Rule, number: usize, fields: &[Field]) -> bool {
        let place = |fields: &[Field], name: &str| position_of(name, fields.iter().map(|field| &*field.name));
        let beside = rule
            .within
            .iter()
            .fold(fields, |fields, name| place(fields, name).map_or(&[], |index| fields[index].members()));
        let kind = place(beside, &rule.field).map_or(Type::Text, |index| beside[index].kind);
        // The list holds no paths, so one stands in it as an item of its own.
        let path = (!rule.within.is_empty()).then(|| format!("{}.{}", rule.within.join("."), rule.field));
        let chosen = if path.is_some() { Some(fields.len()) } else { place(fields, &rule.field) };
        let (parameters, mut stays) = (self.parameters(), true);
        let takes_value = rule.test.takes_value();
        let weights: &[f32] = if takes_value { &[1.25, 0.95, 1.0] } else { &[1.25, 2.03] };
        columns(ui, weights, 20.0, |ui, column| match column {
            0 => {
                let (items, label): (Vec<Item>, _) = (
                    fields
                        .iter()
                        .map(field_item)
                        .chain(path.iter().map(|path| Item::new(path).icon(crate::theme::type_icon(kind))))
                        .collect(),
                    format!("Field of condition {number}"),
                );
                let picked = Select { placeholder: &rule.field, ..Select::new(&label, &items, chosen) }.show(ui);
                match picked.and_then(|index| fields.get(index)) {
                    Some(field) if field.kind == kind => (rule.within, rule.field) = (Vec::new(), field.name.clone()),
                    Some(field) => *rule = Rule::on(&field.name, field.kind),
                    None => {}
                }
            }
            1 => {
                let tests = Test::for_type(kind);
                let (items, label): (Vec<Item>, _) = (
                    tests.iter().map(|test| Item::new(test.label(kind))).collect(),
                    format!("Test of condition {number}"),
                );
                let select = Select::new(&label, &items, tests.iter().position(|test| *test == rule.test));
                if let Some(index) = (Select { placeholder: rule.test.label(kind), ..select }).show(ui) {
                    rule.test = tests[index];
                    rule.set_value(&rule.value(), kind, &parameters);
                }
            }
            2 if takes_value => {
                let label = format!("Value of condition {number}");
                let input = Input::new(ui.scope_id().with("value"), &label).hint(if kind == Type::Date {
                    "2026-12-31"
                } else {
                    "value"
                });
                let input =
                    if rule.compares_parameter() { input.font(text::value()).color(colors(ui).flow) } else { input };
                input.live(ui, &rule.value()).into_iter().for_each(|typed| rule.set_value(&typed, kind, &parameters));
            }

            _ => {
                ui.add_space(6.0);
                stays = !IconButton::new(icon::X, &format!("Remove condition {number}")).small().show(ui).clicked();
            }
        });
        stays
    }
}
