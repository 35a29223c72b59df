//! Every colour, size and text style of the designer, by name.

use egui::{
    Color32, Context, CornerRadius, FontFamily, FontId, Margin, Shadow, Stroke, Style, TextStyle, Theme, Ui, vec2,
};
use egui_phosphor::regular as icon;
use weft_model::{AssetKind, Kind, Severity, Type, steps::Family};

/// Gaps, on an 8-point grid with half steps.
pub mod space {
    pub const XS: f32 = 4.0;
    pub const S: f32 = 8.0;
    pub const M: f32 = 12.0;
    pub const L: f32 = 16.0;
    pub const XL: f32 = 24.0;
}

pub mod size {
    pub const ICON: f32 = 16.0;
    pub const SMALL_CONTROL: f32 = 24.0;
    pub const ROW: f32 = 28.0;
    pub const CONTROL: f32 = 32.0;
    pub const TABS: f32 = 36.0;
    pub const TOP_BAR: f32 = 48.0;
    pub const MENU: f32 = 248.0;
}

pub mod radius {
    pub const SMALL: f32 = 3.0;
    pub const CONTROL: f32 = 6.0;
    pub const CARD: f32 = 10.0;
}

pub mod text {
    use super::{FontFamily, FontId};

    pub const STRONG_FAMILY: &str = "strong";
    pub const ICON_FAMILY: &str = "icons";

    pub fn body() -> FontId {
        FontId::proportional(13.0)
    }

    pub fn small() -> FontId {
        FontId::proportional(11.5)
    }

    pub fn strong() -> FontId {
        heavy(13.0)
    }

    pub fn caption() -> FontId {
        heavy(10.5)
    }

    pub fn title() -> FontId {
        heavy(15.0)
    }

    pub fn display() -> FontId {
        heavy(28.0)
    }

    pub fn value() -> FontId {
        FontId::monospace(12.0)
    }

    pub fn icon(size: f32) -> FontId {
        FontId::new(size, FontFamily::Name(ICON_FAMILY.into()))
    }

    fn heavy(size: f32) -> FontId {
        FontId::new(size, FontFamily::Name(STRONG_FAMILY.into()))
    }
}

pub struct Colors {
    pub surface: Color32,
    /// The sidebar, table headers and cards within a form.
    pub recess: Color32,
    pub canvas: Color32,
    /// Steps, menus and dialogs.
    pub raised: Color32,
    pub hover: Color32,
    pub divider: Color32,
    pub outline: Color32,
    pub dots: Color32,
    pub wire: Color32,
    pub shadow: Color32,
    pub backdrop: Color32,
    pub text: Color32,
    pub weak: Color32,
    pub faint: Color32,
    pub accent: Color32,
    /// Text on the accent colour, or on a state's.
    pub on_accent: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    pub flow: Color32,
    pub target: Color32,
    pub note: Color32,
    pub note_text: Color32,
}

const fn hex(rgb: u32) -> Color32 {
    Color32::from_rgb((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
}

const LIGHT: Colors = Colors {
    surface: hex(0xffffff),
    recess: hex(0xf7f8fb),
    canvas: hex(0xfafbfd),
    raised: hex(0xffffff),
    hover: hex(0xeef0f5),
    divider: hex(0xe5e8ef),
    outline: hex(0xd3d8e3),
    dots: hex(0xc6ccdb),
    wire: hex(0x98a1b5),
    shadow: Color32::from_black_alpha(18),
    backdrop: Color32::from_black_alpha(70),
    text: hex(0x1b2033),
    weak: hex(0x646d84),
    faint: hex(0x949cb0),
    accent: hex(0x4251e8),
    on_accent: hex(0xffffff),
    good: hex(0x0d8a66),
    warning: hex(0xc27803),
    error: hex(0xd62f45),
    flow: hex(0x8b3dd9),
    target: hex(0xc4660a),
    note: hex(0xfff4d6),
    note_text: hex(0x6f5510),
};

const DARK: Colors = Colors {
    surface: hex(0x191c26),
    recess: hex(0x14161e),
    canvas: hex(0x101219),
    raised: hex(0x212532),
    hover: hex(0x2a2f3f),
    divider: hex(0x2f3445),
    outline: hex(0x3a4053),
    dots: hex(0x343a4d),
    wire: hex(0x656e87),
    shadow: Color32::from_black_alpha(80),
    backdrop: Color32::from_black_alpha(140),
    text: hex(0xe6e9f2),
    weak: hex(0x9ba3b9),
    faint: hex(0x6d758c),
    accent: hex(0x8792ff),
    on_accent: hex(0x101219),
    good: hex(0x3cc79b),
    warning: hex(0xf0b03f),
    error: hex(0xff7485),
    flow: hex(0xc18cf7),
    target: hex(0xf3a052),
    note: hex(0x39321c),
    note_text: hex(0xf0dca0),
};

pub fn colors(ui: &Ui) -> &'static Colors {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

impl Colors {
    /// A pale ground for text or an icon of this colour.
    pub fn tint(&self, color: Color32) -> Color32 {
        self.surface.lerp_to_gamma(color, 0.13)
    }

    pub fn of_family(&self, family: Family) -> Color32 {
        match family {
            Family::Source => self.good,
            Family::Transform | Family::Analysis => self.accent,
            Family::Flow => self.flow,
            Family::Target => self.target,
        }
    }

    pub fn of_severity(&self, severity: Severity) -> Color32 {
        match severity {
            Severity::Note => self.accent,
            Severity::Warning => self.warning,
            Severity::Error => self.error,
        }
    }

    pub fn card_shadow(&self) -> Shadow {
        Shadow { offset: [0, 2], blur: 6, spread: 0, color: self.shadow }
    }
}

pub fn step_icon(kind: Kind) -> &'static str {
    named_icon(kind.about().icon)
}

pub fn named_icon(name: &str) -> &'static str {
    let name = name.to_uppercase().replace('-', "_");
    icon::ICONS.iter().find(|(known, _)| *known == name).map_or(icon::CUBE, |(_, glyph)| glyph)
}

pub fn asset_icon(kind: AssetKind) -> &'static str {
    match kind {
        AssetKind::Project => icon::STACK,
        AssetKind::Pipeline => icon::FLOW_ARROW,
        AssetKind::Mapping => icon::GRAPH,
        AssetKind::Structure => icon::TREE_VIEW,
        AssetKind::Test => icon::FLASK,
        AssetKind::Account => icon::PLUGS_CONNECTED,
        AssetKind::Task => icon::LIGHTNING,
        AssetKind::Application => icon::APP_WINDOW,
        AssetKind::Topic => icon::BROADCAST,
        AssetKind::Publication => icon::UPLOAD_SIMPLE,
        AssetKind::Subscription => icon::DOWNLOAD_SIMPLE,
    }
}

pub fn type_icon(kind: Type) -> &'static str {
    match kind {
        Type::Text => icon::TEXT_AA,
        Type::Integer | Type::Decimal | Type::Float => icon::HASH,
        Type::Boolean => icon::TOGGLE_LEFT,
        Type::Date | Type::Timestamp | Type::ZonedTimestamp => icon::CALENDAR_BLANK,
        Type::Time => icon::CLOCK,
        Type::Binary => icon::BINARY,
        Type::Object => icon::BRACKETS_CURLY,
        Type::List => icon::LIST_BULLETS,
        Type::Json => icon::CODE,
        Type::Null => icon::EMPTY,
    }
}

pub fn severity_icon(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => icon::INFO,
        Severity::Warning => icon::WARNING,
        Severity::Error => icon::X_CIRCLE,
    }
}

/// Gives egui's own widgets the same look.
pub(crate) fn install(ctx: &Context) {
    ctx.style_mut_of(Theme::Light, |style| apply(style, &LIGHT));
    ctx.style_mut_of(Theme::Dark, |style| apply(style, &DARK));
    ctx.options_mut(|options| {
        options.fallback_theme = Theme::Light;
        // A name that is being typed must be settled before a drag elsewhere takes its box away.
        options.input_options.surrender_focus_on = egui::SurrenderFocusOn::Presses;
    });
}

fn apply(style: &mut Style, colors: &Colors) {
    style.text_styles = [
        (TextStyle::Small, text::small()),
        (TextStyle::Body, text::body()),
        (TextStyle::Button, text::body()),
        (TextStyle::Heading, text::title()),
        (TextStyle::Monospace, text::value()),
    ]
    .into();
    style.spacing.item_spacing = vec2(space::S, space::S);
    style.spacing.interact_size.y = size::ICON;
    style.spacing.menu_margin = Margin::same(6);
    style.spacing.tooltip_width = 320.0;
    style.spacing.scroll.bar_width = 8.0;
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.4;

    let visuals = &mut style.visuals;
    visuals.panel_fill = colors.surface;
    visuals.window_fill = colors.raised;
    visuals.window_stroke = Stroke::new(1.0, colors.outline);
    visuals.menu_corner_radius = CornerRadius::from(radius::CARD);
    visuals.popup_shadow = Shadow { offset: [0, 6], blur: 20, spread: 0, color: colors.shadow.gamma_multiply(1.8) };
    visuals.extreme_bg_color = colors.surface;
    visuals.weak_text_color = Some(colors.faint);
    visuals.selection.bg_fill = colors.surface.lerp_to_gamma(colors.accent, 0.3);
    visuals.selection.stroke = Stroke::new(1.0, colors.text);
    visuals.text_cursor.stroke = Stroke::new(1.5, colors.accent);
    // A blinking cursor would keep the window drawing while nothing happens.
    visuals.text_cursor.blink = false;
    let widgets = &mut visuals.widgets;
    for state in [&mut widgets.noninteractive, &mut widgets.inactive, &mut widgets.open] {
        state.fg_stroke = Stroke::new(1.0, colors.text);
        state.bg_stroke = Stroke::new(1.0, colors.divider);
        state.bg_fill = colors.outline;
    }
    for state in [&mut widgets.hovered, &mut widgets.active] {
        state.fg_stroke = Stroke::new(1.5, colors.accent);
        state.bg_stroke = Stroke::new(1.0, colors.accent);
        state.bg_fill = colors.faint;
    }
    style.spacing.scroll.foreground_color = false;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_step_names_an_icon_that_exists() {
        for kind in Kind::ALL {
            assert_ne!(step_icon(*kind), icon::CUBE, "{kind:?}");
        }
    }
}
