//! The designer's own fonts, and the system's for characters that those lack.

use std::collections::HashSet;

use egui::{
    Context, FontData, FontDefinitions, FontFamily, Shape,
    epaint::text::{FontInsert, FontPriority, InsertFontFamily},
};
use weft_model::message::Font;

use crate::theme::text;

/// A family for each face, because Inter and the icons claim the same private code points.
fn families() -> [(FontFamily, &'static [u8]); 4] {
    [
        (FontFamily::Proportional, include_bytes!("../fonts/Inter-Regular.otf")),
        (FontFamily::Name(text::STRONG_FAMILY.into()), include_bytes!("../fonts/Inter-SemiBold.otf")),
        (FontFamily::Monospace, include_bytes!("../fonts/JetBrainsMono-Regular.ttf")),
        (FontFamily::Name(text::ICON_FAMILY.into()), egui_phosphor::Variant::Regular.font_bytes()),
    ]
}

pub fn install(ctx: &Context) {
    let mut fonts = FontDefinitions::empty();
    let fallback = FontFamily::Proportional.to_string();
    for (family, bytes) in families() {
        fonts.font_data.insert(family.to_string(), FontData::from_static(bytes).into());
        fonts.families.insert(family.clone(), vec![family.to_string(), fallback.clone()]);
    }
    ctx.set_fonts(fonts);
}

/// Fonts take effect with the frame after they were installed.
pub fn are_ready(ctx: &Context) -> bool {
    ctx.fonts(|fonts| fonts.families().contains(&text::strong().family))
}

pub fn add_fallback(ctx: &Context, font: Font) {
    let last = |(family, _)| InsertFontFamily { family, priority: FontPriority::Lowest };
    let data = FontData { index: font.index, ..FontData::from_owned(font.bytes) };
    ctx.add_font(FontInsert::new(&font.name, data, families().map(last).into()));
    ctx.request_repaint();
}

/// Watches what is drawn, so that no panel has to think of scripts.
#[derive(Default)]
pub struct Coverage {
    seen: HashSet<char>,
}

impl Coverage {
    /// The characters that this frame is the first to draw, and that no font has.
    pub fn newly_missing(&mut self, ctx: &Context) -> Vec<char> {
        let layers: Vec<_> = ctx.memory(|memory| memory.layer_ids().collect());
        let mut fresh = Vec::new();
        ctx.graphics(|graphics| {
            for entry in layers.iter().filter_map(|layer| graphics.get(*layer)).flat_map(|list| list.all_entries()) {
                if let Shape::Text(shape) = &entry.shape {
                    let is_icon = |c: &char| ('\u{e000}'..='\u{f8ff}').contains(c);
                    let foreign = shape.galley.text().chars().filter(|c| !c.is_ascii() && !is_icon(c));
                    fresh.extend(foreign.filter(|c| self.seen.insert(*c)));
                }
            }
        });
        // `has_glyph` denies all that the first font has, because that font also gives the replacement glyph.
        fresh.retain(|c| ctx.fonts_mut(|fonts| fonts.glyph_width(&text::body(), *c)) == 0.0);
        fresh
    }
}
