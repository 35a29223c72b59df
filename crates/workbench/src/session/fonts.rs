//! Finds system fonts for characters that the designer's own fonts lack.

use std::{
    cell::LazyCell,
    collections::HashSet,
    sync::mpsc::{Sender, channel},
    thread,
};

use fontdb::{Database, FaceInfo, Style, Weight};
use skrifa::{FontRef, MetadataProvider};
use weft_model::message::{Event, Font};

use super::Emit;

pub struct Fonts(Sender<Vec<char>>);

impl Fonts {
    pub fn start(emit: Emit) -> Self {
        let (sender, wanted) = channel::<Vec<char>>();
        thread::spawn(move || {
            // Most sessions never need it, and reading every font's header takes a while.
            let database = LazyCell::new(system_fonts);
            let mut sent = HashSet::new();
            for mut characters in wanted {
                let mut faces: Vec<&FaceInfo> = database.faces().collect();
                faces.sort_by_key(|face| (!sent.contains(&face.id), unsuitability(face)));
                for face in faces {
                    if characters.is_empty() {
                        break;
                    }
                    database.with_face_data(face.id, |bytes, index| {
                        if remove_covered(&mut characters, bytes, index) && sent.insert(face.id) {
                            emit(Event::Font(Font { name: face.post_script_name.clone(), index, bytes: bytes.into() }));
                        }
                    });
                }
            }
        });
        Self(sender)
    }

    pub fn find(&self, characters: Vec<char>) {
        self.0.send(characters).ok();
    }
}

fn system_fonts() -> Database {
    let mut database = Database::new();
    database.load_system_fonts();
    database
}

/// An upright, regular sans serif looks most like the designer's own text.
fn unsuitability(face: &FaceInfo) -> impl Ord {
    let is_sans = ["Sans", "Gothic", "UI"].iter().any(|word| face.post_script_name.contains(word));
    (face.style != Style::Normal, face.weight.0.abs_diff(Weight::NORMAL.0), !is_sans, face.monospaced, face.index)
}

/// Tells whether the face has any of the characters. egui draws outlines only, so bitmap emoji do not count.
fn remove_covered(characters: &mut Vec<char>, bytes: &[u8], index: u32) -> bool {
    let Ok(font) = FontRef::from_index(bytes, index) else { return false };
    let (map, outlines, count) = (font.charmap(), font.outline_glyphs(), characters.len());
    characters.retain(|character| map.map(*character).and_then(|glyph| outlines.get(glyph)).is_none());
    characters.len() < count
}
