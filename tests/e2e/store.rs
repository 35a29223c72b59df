//! Projects on disk: opening, saving and the examples.

use std::{fs, path::Path};

use tempfile::TempDir;
use weft_model::{AssetId, Pipeline, Project};
use weft_workbench::{bundle, examples, store::Store};

const BY_HAND: &str = "\u{feff}{ \"steps\": {},\r\n\t\"version\": 1 }";

fn project_with(files: &[(&str, &str)]) -> (TempDir, Store, Project) {
    let folder = tempfile::tempdir().unwrap();
    Store::create(folder.path(), "Test").unwrap();
    fs::create_dir(folder.path().join("pipelines")).unwrap();
    for (path, text) in files {
        fs::write(folder.path().join(path), text).unwrap();
    }
    let (store, project) = Store::open(folder.path()).unwrap();
    (folder, store, project)
}

fn text(folder: impl AsRef<Path>, path: &str) -> String {
    fs::read_to_string(folder.as_ref().join(path)).unwrap()
}

#[test]
fn a_new_project_has_its_schemas_and_keeps_state_out_of_git() {
    let (folder, store, project) = project_with(&[]);
    assert_eq!(project.manifest.name, "Test");
    assert_eq!(text(&folder, ".gitignore"), ".weft/\n");
    assert!(text(&folder, &project.manifest.schema).contains("Weft project"));
    assert_eq!(store.state_folder(), folder.path().join(".weft"));
    assert!(Store::create(folder.path(), "Again").unwrap_err().cause.contains("exists already"));
}

#[test]
fn saving_touches_only_what_changed() {
    let (folder, mut store, mut project) = project_with(&[
        ("pipelines/kept.json", BY_HAND),
        ("pipelines/gone.json", BY_HAND),
        ("pipelines/broken.json", "{ \"version\": 1,"),
    ]);
    assert!(project.problem_of(&AssetId::pipeline("broken")).is_some());
    project.pipelines.remove("gone");
    project.pipelines.insert("new".into(), Pipeline::empty());
    store.save(&project).unwrap();

    assert_eq!(text(&folder, "pipelines/kept.json"), BY_HAND);
    assert_eq!(text(&folder, "pipelines/broken.json"), "{ \"version\": 1,");
    assert_eq!(Store::open(folder.path()).unwrap().1, project);

    project.broken.clear();
    project.pipelines.insert("broken".into(), Pipeline::empty());
    assert!(store.save(&project).unwrap_err().cause.contains("broken file"));
}

#[test]
fn an_outside_change_is_neither_written_over_nor_removed() {
    let (folder, mut store, project) = project_with(&[("pipelines/a.json", BY_HAND)]);
    let theirs = r#"{ "version": 1, "description": "theirs" }"#;
    fs::write(folder.path().join("pipelines/a.json"), theirs).unwrap();
    store.save(&project).unwrap();

    let (mut edited, mut emptied) = (project.clone(), project);
    edited.manifest.name = "Renamed".into();
    edited.pipelines.get_mut("a").unwrap().description = "ours".into();
    emptied.pipelines.clear();
    for project in [edited, emptied] {
        assert!(store.save(&project).unwrap_err().cause.contains("another program"));
        assert_eq!(text(&folder, "pipelines/a.json"), theirs);
        assert!(!text(&folder, "weft.json").contains("Renamed"));
    }
}

#[test]
fn a_name_cannot_lead_out_of_the_project() {
    let (_folder, mut store, mut project) = project_with(&[]);
    project.pipelines.insert("../outside".into(), Pipeline::empty());
    assert!(store.save(&project).unwrap_err().cause.contains("cannot be a file's name"));
}

#[test]
fn an_open_bundle_saves_into_itself() {
    let (folder, store, project) = project_with(&[("pipelines/a.json", BY_HAND)]);
    let file = folder.path().join("test.weft.json");
    bundle::export(&store, &project, &file).unwrap();
    let (mut store, mut project) = Store::open(&file).unwrap();
    project.pipelines.insert("b".into(), Pipeline::empty());
    store.save(&project).unwrap();

    let copy = folder.path().join("copy");
    bundle::import(&file, &copy).unwrap();
    assert_eq!(Store::open(&copy).unwrap().1, project);
    assert_eq!(text(&copy, "pipelines/a.json"), BY_HAND);
}

#[test]
fn every_example_unpacks_and_is_spelled_as_weft_saves_it() {
    let in_source = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../projects")).unwrap().count();
    assert_eq!(examples::list().len(), in_source);
    for example in examples::list() {
        let folder = tempfile::tempdir().unwrap();
        examples::unpack(&example.name, folder.path()).unwrap();
        let (_, project) = Store::open(folder.path()).unwrap();
        assert_eq!(project.broken, []);
        for (id, spelled) in project.files() {
            assert_eq!(text(&folder, &id.path()), spelled, "{}", example.name);
        }
    }
}
