//! The system's own menus. Each item is a command of the designer, by its name there.

use tauri::{
    AppHandle, Wry,
    menu::{Menu, SubmenuBuilder},
};

/// An empty name is a separator. The designer takes the keys itself.
const MENUS: [(&str, &[&str]); 4] = [
    (
        "File",
        &["New project…", "Open a project…", "", "Import a bundle…", "Export as a bundle…", "", "Close the project"],
    ),
    ("Edit", &["Undo", "Redo", "", "Duplicate", "Delete", "Rename", "", "Find a command"]),
    (
        "View",
        &["Zoom in", "Zoom out", "Zoom to fit", "Tidy the layout", "", "Light or dark, as the system", "Light", "Dark"],
    ),
    ("Run", &["Run", "Cancel the run", "Refresh the preview", "", "Save as test", "Run all tests"]),
];

pub fn build(app: &AppHandle) -> tauri::Result<Menu<Wry>> {
    let menu = Menu::new(app)?;
    if cfg!(target_os = "macos") {
        menu.append(&SubmenuBuilder::new(app, "Weft").about(None).separator().hide().quit().build()?)?;
    }
    for (title, names) in MENUS {
        let mut items = SubmenuBuilder::new(app, title);
        for name in names {
            items = if name.is_empty() { items.separator() } else { items.text(*name, name) };
        }
        // There, a webview has no clipboard without these.
        if cfg!(target_os = "macos") && title == "Edit" {
            items = items.separator().cut().copy().paste();
        }
        menu.append(&items.build()?)?;
    }
    Ok(menu)
}
