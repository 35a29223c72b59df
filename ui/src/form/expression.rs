//! The expression editor. It also edits text that embeds expressions as `${...}`.

use std::ops::Range;

use egui::{
    Color32, EventFilter, Id, Key, KeyboardShortcut, Modifiers, RichText, Stroke, TextBuffer, TextEdit, TextFormat, Ui,
    text::{CCursor, CCursorRange, LayoutJob},
    vec2,
};
use egui_phosphor::regular as icon;
use weft_model::{
    expression::{Piece, TokenKind, pieces, tokens},
    form::TextKind,
    message::{Answer, Question},
    preview::Evaluation,
};

use super::{
    DraggedField, FormView, Spot,
    completion::{Completion, embedded},
    values::default_hint,
};
use crate::{
    dock::cells,
    theme::{Colors, colors, size, space, text},
    widgets::{IconButton, Item, Select, input_frame, outline_input, short_label, with_state},
    wording::grouped,
};

const LINE_HEIGHT: f32 = 18.0;

impl FormView<'_> {
    /// Gives the new text after each keystroke.
    pub(super) fn expression(&self, ui: &mut Ui, spot: &Spot, kind: TextKind, current: &str) -> Option<String> {
        let id = ui.scope_id().with("expression");
        let mut draft = current.to_owned();
        with_state(ui, id.with("completion"), |ui, completion: &mut Completion| {
            let offers = completion.offers(|| self.completions(spot, kind, &draft, caret(ui, id, &draft)));
            let mut accepted = completion.take_keys(ui, offers.len());
            let output = self.text_box(ui, spot, kind, &mut draft, !offers.is_empty());
            let response = &output.response.response;
            let at = output.cursor_range.map(|range| output.galley.pos_from_cursor(range.primary).left_bottom());
            accepted = accepted.or(completion.show(ui, output.galley_pos + at.unwrap_or_default().to_vec2(), &offers));
            completion.follow(response);
            if let Some(offer) = accepted.and_then(|index| offers.get(index)) {
                replace(ui, id, &mut draft, offer.replaces.clone(), &offer.text);
                *completion = Completion::default();
            }
            if let Some((field, pointer)) = response.dnd_release_payload::<DraggedField>().zip(ui.pointer_latest_pos())
            {
                let at = byte_at(&draft, output.galley.cursor_from_pos(pointer - output.galley_pos));
                insert(ui, id, &mut draft, kind, at, &field.expression());
            }
            let corner = response.rect.right_top() + vec2(-space::L, size::CONTROL / 2.0);
            let button = IconButton::new(icon::PLUS_CIRCLE, &format!("Insert into {}", spot.label)).small().show_at(
                ui,
                corner,
                id.with("insert"),
            );
            if egui::Popup::is_id_open(ui, egui::Popup::default_response_id(&button)) || button.clicked() {
                let (items, texts): (Vec<Item>, Vec<String>) = self.vocabulary(spot, kind, &[]).into_iter().unzip();
                if let Some(index) = Select::list(&button, &items, None, true) {
                    let at = caret(ui, id, &draft);
                    insert(ui, id, &mut draft, kind, at, &texts[index]);
                }
            }
        });
        self.show_value(ui, spot, kind, &draft, id);
        (draft != current).then_some(draft)
    }

    fn text_box(
        &self,
        ui: &mut Ui,
        spot: &Spot,
        kind: TextKind,
        draft: &mut String,
        is_completing: bool,
    ) -> egui::text_edit::TextEditOutput {
        let (id, colors) = (ui.scope_id().with("expression"), colors(ui));
        let faults: Vec<Range<usize>> =
            self.problems_at(&spot.pointer).filter_map(|problem| problem.place.span.clone()).collect();
        let mut layouter = |ui: &Ui, buffer: &dyn TextBuffer, width: f32| {
            let mut job = highlighted(buffer.as_str(), kind, &faults, colors);
            (job.wrap.max_width, job.keep_trailing_whitespace) = (width, true);
            ui.painter().layout_job(job)
        };
        let hint = match kind {
            TextKind::Query => "SELECT * FROM input".into(),
            TextKind::SourcePath => "Type a path, or browse".into(),
            TextKind::TargetPath => "Such as out/result.xlsx".into(),
            _ if kind.is_sql() => "An expression".into(),
            _ => default_hint(spot.setting),
        };
        let mut frame = input_frame(ui);
        frame.inner_margin.right += 20;
        let new_line =
            KeyboardShortcut::new(if kind == TextKind::Query { Modifiers::NONE } else { Modifiers::SHIFT }, Key::Enter);
        let keys =
            EventFilter { tab: is_completing, escape: is_completing, horizontal_arrows: true, vertical_arrows: true };
        let editor = TextEdit::multiline(draft).id(id).frame(frame).font(text::value()).layouter(&mut layouter);
        let editor = editor
            .desired_rows(if kind == TextKind::Query { 8 } else { 1 })
            .desired_width(f32::INFINITY)
            .min_size(vec2(0.0, size::CONTROL));
        let output = editor
            .return_key(kind.is_sql().then_some(new_line))
            .event_filter(keys)
            .hint_text(RichText::new(hint).font(text::body()))
            .show(ui);
        outline_input(ui, &output.response, self.is_faulty(spot));
        ui.accesskit_node_builder(id, |node| node.set_label(&*spot.label));
        output
    }

    /// Under the box: how the function at the caret is called, and the value for the current row.
    fn show_value(&self, ui: &mut Ui, spot: &Spot, kind: TextKind, draft: &str, id: Id) {
        let colors = colors(ui);
        let called =
            ui.memory(|memory| memory.has_focus(id)).then(|| open_call(&draft[..caret(ui, id, draft)])).flatten();
        if let Some(function) =
            called.and_then(|name| self.workspace.functions.iter().find(|known| known.name.eq_ignore_ascii_case(name)))
        {
            short_label(ui, &function.syntax, text::small(), colors.accent).on_hover_text(&function.description);
        }
        let has_value =
            if kind.is_sql() { kind != TextKind::Query && !draft.trim().is_empty() } else { draft.contains("${") };
        let Some((step, _)) = self.step.filter(|_| has_value && !self.is_faulty(spot)) else { return };
        let row = self.workspace.row;
        let question =
            Question::Value { step: step.clone(), setting: spot.pointer.clone(), kind, text: draft.into(), row };
        let line = match self.workspace.outbox.ask(question).as_deref() {
            Some(Ok(Answer::Value(evaluation))) => self.value_line(evaluation, kind, colors),
            _ => LayoutJob::simple_singleline(" ".into(), text::small(), colors.weak),
        };
        ui.add(egui::Label::new(line).truncate());
    }

    fn value_line(
        &self,
        Evaluation { value, matches, rows, kind: value_type }: &Evaluation,
        kind: TextKind,
        colors: &Colors,
    ) -> LayoutJob {
        let mut line = LayoutJob::default();
        let mut add = |words: &str, color| line.append(words, 0.0, TextFormat::simple(text::small(), color));
        let has_rows = self.inputs.iter().any(|(_, fields)| !fields.is_empty());
        match value {
            Some(value) => {
                add(
                    &if has_rows && kind.is_sql() {
                        format!("Row {}: ", self.workspace.row + 1)
                    } else {
                        "Gives ".into()
                    },
                    colors.weak,
                );
                add(&cells::brief(value), colors.good);
            }
            None => add("No row to try it on", colors.weak),
        }
        match matches.filter(|_| kind == TextKind::Condition) {
            Some(matches) => add(&format!(" · {} of {} match", grouped(matches), grouped(*rows)), colors.weak),
            None if kind.is_sql() => add(&format!(" · {}", value_type.word()), colors.weak),
            None => {}
        }
        line
    }
}

fn byte_at(text: &str, cursor: CCursor) -> usize {
    text.char_indices().nth(cursor.index.0).map_or(text.len(), |(at, _)| at)
}

fn caret(ui: &Ui, id: Id, text: &str) -> usize {
    let range = TextEdit::load_state(ui, id).and_then(|state| state.cursor.char_range());
    range.map_or(text.len(), |range| byte_at(text, range.primary))
}

/// Changes the text, and leaves the caret after the new part.
fn replace(ui: &Ui, id: Id, text: &mut String, span: Range<usize>, with: &str) {
    let Some((before, after)) = text.get(..span.start).zip(text.get(span.end..)) else { return };
    let caret = CCursor::new(before.chars().count() + with.chars().count());
    *text = format!("{before}{with}{after}");
    let mut state = TextEdit::load_state(ui, id).unwrap_or_default();
    state.cursor.set_char_range(Some(CCursorRange::one(caret)));
    state.store(ui, id);
    ui.memory_mut(|memory| memory.request_focus(id));
}

fn insert(ui: &Ui, id: Id, text: &mut String, kind: TextKind, at: usize, expression: &str) {
    let with = match kind.is_sql() || embedded(&text[..at]).is_some() {
        true if text[..at].ends_with(|c: char| c.is_alphanumeric()) => format!(" {expression}"),
        true => expression.into(),
        false => format!("${{{expression}}}"),
    };
    replace(ui, id, text, at..at, &with);
}

/// The function whose brackets are still open at the end of the text.
fn open_call(text: &str) -> Option<&str> {
    let (mut open, mut previous) = (Vec::new(), None);
    for token in tokens(text) {
        match &text[token.span.clone()] {
            "(" => open.push(previous),
            ")" => _ = open.pop(),
            _ => {}
        }
        previous = (token.kind == TokenKind::Function).then(|| &text[token.span]);
    }
    open.into_iter().flatten().next_back()
}

fn highlighted(source: &str, kind: TextKind, faults: &[Range<usize>], colors: &Colors) -> LayoutJob {
    let mut inks = vec![colors.text; source.len()];
    let stretches = if kind.is_sql() { vec![Piece::Embedded(0..source.len())] } else { pieces(source) };
    for stretch in stretches {
        let Piece::Embedded(span) = stretch else { continue };
        if !kind.is_sql() {
            inks[span.start - 2..=span.end].fill(colors.flow);
        }
        for token in tokens(&source[span.clone()]) {
            let ink: Color32 = match token.kind {
                TokenKind::Keyword | TokenKind::Function if kind.is_sql() => colors.accent,
                TokenKind::Parameter => colors.flow,
                TokenKind::Text => colors.good,
                TokenKind::Number => colors.target,
                TokenKind::Comment => colors.faint,
                _ => continue,
            };
            inks[span.start + token.span.start..span.start + token.span.end].fill(ink);
        }
    }
    let mut job = LayoutJob::default();
    let plain = TextFormat { line_height: Some(LINE_HEIGHT), ..TextFormat::simple(text::value(), colors.text) };
    job.append("", 0.0, plain.clone());
    for (at, letter) in source.char_indices() {
        let underline =
            if faults.iter().any(|span| span.contains(&at)) { Stroke::new(1.5, colors.error) } else { Stroke::NONE };
        job.append(letter.encode_utf8(&mut [0; 4]), 0.0, TextFormat { color: inks[at], underline, ..plain.clone() });
    }
    job
}
