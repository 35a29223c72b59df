//! The list of events: each publish, with what its subscribers have made of it.

use egui::{Id, Ui, UiBuilder, vec2};
use egui_phosphor::regular as icon;
use weft_model::hub::report::{EventQuery, EventStatus, Finding, Inquiry, ListedEvent, Order, Show, SubscriberEvent};

use super::{ask, moment, order};
use crate::{
    dock::show_page,
    theme::{colors, size, space, text},
    widgets::{Button, Pill, bar, card, icon_label, label, problem_card, prose, short_label, with_state},
    wording::{capitalized, counted, file_size},
    workspace::Workspace,
};

const ROWS_HEIGHT: f32 = 200.0;

#[derive(Clone, Default)]
struct Listing {
    show: Show,
    before: Option<i64>,
    /// The event and the table whose rows are shown.
    opened: Option<(i64, String)>,
}

pub fn show(ui: &mut Ui, workspace: &Workspace, query: EventQuery) {
    with_state(ui, Id::unique(("events", &query.topic, &query.subscription)), |ui, listing: &mut Listing| {
        ui.horizontal(|ui| {
            for (show, label, icon) in [
                (Show::All, "All", icon::LIST),
                (Show::Waiting, "Waiting", icon::HOURGLASS),
                (Show::Errors, "Errors", icon::WARNING),
            ] {
                if (Pill { label, icon, selected: listing.show == show, marked: false, bare: false }).show(ui).clicked()
                {
                    *listing = Listing { show, ..Listing::default() };
                }
            }
        });
        match ask(ui, workspace, Inquiry::Events(EventQuery { show: listing.show, before: listing.before, ..query })) {
            Some(Ok(Finding::Events(page))) => {
                ui.spacing_mut().item_spacing.y = space::S;
                page.events.iter().for_each(|event| {
                    _ = ui.push_id(event.id, |ui| card(ui, |ui| listing.show_event(ui, workspace, event)))
                });
                if page.events.is_empty() {
                    prose(
                        ui,
                        "There is no such event. Publish one from a publication's tab, or by its API.",
                        text::body(),
                        colors(ui).weak,
                    );
                }
                ui.horizontal(|ui| {
                    listing.before.take_if(|_| Button::link("The newest").show(ui).clicked());
                    if page.has_older && Button::link("Older events").show(ui).clicked() {
                        listing.before = page.events.last().map(|event| event.id);
                    }
                });
            }
            Some(Err(problem)) => _ = problem_card(ui, &problem),
            _ => {}
        }
    });
}

impl Listing {
    fn show_event(&mut self, ui: &mut Ui, workspace: &Workspace, event: &ListedEvent) {
        let colors = colors(ui);
        ui.spacing_mut().item_spacing.y = space::XS;
        bar(
            ui,
            size::SMALL_CONTROL,
            |ui| _ = label(ui, &moment(&event.published), text::small(), colors.weak),
            |ui| {
                let (glyph, color) = if event.error.is_some() {
                    (icon::WARNING_CIRCLE, colors.error)
                } else {
                    (icon::BROADCAST, colors.accent)
                };
                icon_label(ui, glyph, color);
                label(ui, &format!("Event {}", event.id), text::strong(), colors.text);
                short_label(ui, &format!("from {} to {}", event.publication, event.topic), text::body(), colors.weak);
            },
        );
        event.error.iter().for_each(|error| _ = prose(ui, &format!("Refused: {error}"), text::body(), colors.error));
        ui.horizontal_wrapped(|ui| {
            for part in &event.parts {
                let size = part.rows.map_or_else(|| file_size(part.bytes), |rows| counted(rows, "row"));
                let (this, icon) =
                    (Some((event.id, part.name.clone())), if part.rows.is_some() { icon::TABLE } else { icon::FILE });
                let pill = Pill {
                    label: &format!("{}: {size}", part.name),
                    icon,
                    selected: self.opened == this,
                    marked: false,
                    bare: false,
                };
                if pill.show(ui).clicked() && part.rows.is_some() {
                    self.opened = this.filter(|this| self.opened.as_ref() != Some(this));
                }
            }
        });
        if let Some((id, table)) = self.opened.clone().filter(|(id, _)| *id == event.id) {
            let (_, room) = ui.allocate_space(vec2(ui.available_width(), ROWS_HEIGHT));
            let mut inner = ui.new_child(UiBuilder::new().max_rect(room));
            inner.shrink_clip_rect(room);
            match ask(ui, workspace, Inquiry::Rows { event: id, topic: event.topic.clone(), table }) {
                Some(Ok(Finding::Rows(page))) => {
                    _ = show_page(&mut inner, Id::unique(("event rows", id)), &page, usize::MAX, &|_| None)
                }
                Some(Err(problem)) => _ = problem_card(&mut inner, &problem),
                _ => {}
            }
        }
        event.subscribers.iter().for_each(|subscriber| show_subscriber(ui, workspace, event.id, subscriber));
    }
}

fn show_subscriber(
    ui: &mut Ui,
    workspace: &Workspace,
    event: i64,
    SubscriberEvent { subscription, status, error, .. }: &SubscriberEvent,
) {
    let colors = colors(ui);
    let remedies = |ui: &mut Ui| {
        for remedy in status.remedies() {
            let label = capitalized(remedy.word());
            if Button::link(&label).spoken(&format!("{label} {event} for {subscription}")).show(ui).clicked() {
                order(workspace, Order::Remedy { subscription: subscription.clone(), event, remedy: *remedy });
            }
        }
    };
    let (glyph, color) = match status {
        EventStatus::Delayed => (icon::HOURGLASS, colors.warning),
        EventStatus::Processing => (icon::CIRCLE_NOTCH, colors.accent),
        EventStatus::Error => (icon::WARNING_CIRCLE, colors.error),
        EventStatus::Completed => (icon::CHECK_CIRCLE, colors.good),
        EventStatus::Discarded => (icon::PROHIBIT, colors.weak),
    };
    bar(ui, size::SMALL_CONTROL, remedies, |ui| {
        ui.add_space(space::XL);
        icon_label(ui, glyph, color);
        short_label(ui, &format!("{subscription}: {}", status.word()), text::body(), colors.text);
    });
    error.iter().for_each(|error| _ = prose(ui, error, text::small(), colors.error));
}
