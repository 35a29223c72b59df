//! The global declarations of a schema and of all the files that it refers to.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use indexmap::IndexMap;
use weft_model::{
    Diagnostic,
    naming::{XML_NAMESPACE, XSI_NAMESPACE},
};

use super::tag::{MAX_DEPTH, Name, Tag};
use crate::schema::locate::{is_same_file, locate, tidy};

/// Namespaces of attributes that schemas import from the W3C's site, and that need no file.
pub(super) const WELL_KNOWN: [&str; 3] = [XML_NAMESPACE, "http://www.w3.org/1999/xlink", XSI_NAMESPACE];

/// Names of different kinds do not clash.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Element,
    Attribute,
    Type,
    Group,
    AttributeGroup,
}

impl Kind {
    fn of(tag: &Tag) -> Option<Self> {
        Some(match &*tag.kind {
            "element" => Self::Element,
            "attribute" => Self::Attribute,
            "simpleType" | "complexType" => Self::Type,
            "group" => Self::Group,
            "attributeGroup" => Self::AttributeGroup,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(super) struct Library {
    pub files: Vec<PathBuf>,
    /// The prefix that the files use for each namespace.
    pub prefixes: IndexMap<String, String>,
    /// The main file's.
    namespace: Option<Rc<str>>,
    /// Each file, by its place in `files`, with the namespace that it was loaded into.
    loaded: HashSet<(usize, Option<Rc<str>>)>,
    declarations: IndexMap<(Kind, Name), Tag>,
    /// The places in `declarations` of the elements that may stand for an element, and of the types that derive
    /// from a type.
    heirs: HashMap<(Kind, Name), Vec<usize>>,
}

impl Library {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let mut library = Self::default();
        library.load(&tidy(path), None, 0)?;
        for (position, ((kind, _), tag)) in library.declarations.iter().enumerate() {
            let heads = tag.references.iter().filter(|(attribute, _)| *attribute == "substitutionGroup");
            let base = tag.derivation().and_then(|derivation| derivation.reference("base"));
            for parent in heads.map(|(_, head)| head).chain(base) {
                library.heirs.entry((*kind, parent.clone())).or_default().push(position);
            }
        }
        Ok(library)
    }

    /// `includer` is the namespace of the file that includes this one.
    fn load(&mut self, path: &Path, includer: Option<&Rc<str>>, depth: usize) -> Result<(), Diagnostic> {
        let known = self.files.iter().position(|file| is_same_file(file, path));
        let number = known.unwrap_or_else(|| {
            self.files.push(path.to_owned());
            self.files.len() - 1
        });
        if !self.loaded.insert((number, includer.cloned())) {
            return Ok(());
        }
        let schema = Tag::read(path, includer)?;
        let home = schema.home.clone();
        if home.namespace.as_ref() != includer && !self.loaded.insert((number, home.namespace.clone())) {
            return Ok(());
        }
        match depth {
            0 => self.namespace = home.namespace.clone(),
            MAX_DEPTH.. => return Err(schema.fault(format!("it is reached through more than {MAX_DEPTH} files"))),
            _ => {}
        }
        for (namespace, prefix) in &home.prefixes {
            self.prefixes.entry(namespace.clone()).or_insert_with(|| prefix.clone());
        }
        let (declarations, directives): (Vec<_>, _) = schema.children.into_iter().partition(|t| Kind::of(t).is_some());
        for tag in declarations {
            self.declarations.extend(Kind::of(&tag).map(|kind| ((kind, tag.full_name()), tag)));
        }
        directives.into_iter().try_for_each(|directive| self.follow(directive, depth))
    }

    fn follow(&mut self, directive: Tag, depth: usize) -> Result<(), Diagnostic> {
        let Some(location) = directive.get("schemaLocation") else { return Ok(()) };
        let home = &directive.home;
        match locate(&home.file, location, &[]) {
            Ok(path) => self.load(&path, home.namespace.as_ref().filter(|_| directive.kind != "import"), depth + 1)?,
            Err(_) if directive.get("namespace").is_some_and(|namespace| WELL_KNOWN.contains(&namespace)) => {}
            Err(problem) => return Err(problem),
        }
        for mut tag in directive.children {
            let (Some(kind), name) = (Kind::of(&tag), tag.full_name()) else { continue };
            // Within a redefinition, its own name means what it replaces. That stays, under a name no schema can have.
            let former = Name { local: format!("{} {}", name.local, self.declarations.len()), ..name.clone() };
            if directive.kind == "redefine" {
                redirect(&mut tag, kind, &name, &former);
            }
            if let Some(replaced) = self.declarations.insert((kind, name), tag).filter(|_| directive.kind == "redefine")
            {
                self.declarations.insert((kind, former), replaced);
            }
        }
        Ok(())
    }

    /// The declaration that `user` refers to.
    pub fn find(&self, kind: Kind, name: &Name, user: &Tag) -> Result<&Tag, Diagnostic> {
        self.declarations.get(&(kind, name.clone())).ok_or_else(|| {
            let namespace = name.namespace.as_ref().map_or("no namespace".into(), |uri| format!("the namespace {uri}"));
            user.fault(format!("it refers to `{}` of {namespace}, which no file declares", name.local))
                .advise("Check the name, and that an import or include with a schemaLocation leads to its file.")
        })
    }

    /// All elements that may stand for this element, or all types that derive from this type.
    pub fn heirs_of<'a>(&'a self, declaration: &'a Tag) -> Vec<&'a Tag> {
        let Some(kind) = Kind::of(declaration).filter(|_| declaration.is_global) else { return Vec::new() };
        let (mut family, mut seen, mut next) = (vec![declaration], HashSet::from([declaration.id()]), 0);
        while let Some(parent) = family.get(next) {
            let heirs = self.heirs.get(&(kind, parent.full_name())).into_iter().flatten();
            family.extend(heirs.map(|&position| &self.declarations[position]).filter(|heir| seen.insert(heir.id())));
            next += 1;
        }
        family.split_off(1)
    }

    /// The main namespace's elements come first, and among them those that no other holds and that hold others.
    pub fn roots(&self) -> Vec<&Tag> {
        let (mut held, mut waiting) = (HashSet::new(), Vec::from_iter(self.declarations.values()));
        while let Some(tag) = waiting.pop() {
            held.extend(tag.reference("ref").filter(|_| tag.kind == "element"));
            waiting.extend(&tag.children);
        }
        let is_complex = |element: &Tag| {
            let named = element.reference("type").and_then(|name| self.find(Kind::Type, name, element).ok());
            named.or(element.child(&["complexType"])).is_some_and(|definition| definition.kind == "complexType")
        };
        let mut roots: Vec<_> =
            self.declarations.values().filter(|t| t.kind == "element" && !t.is("abstract")).collect();
        roots.sort_by_cached_key(|element| {
            let is_held = held.contains(&element.full_name()) || element.reference("substitutionGroup").is_some();
            (element.home.namespace != self.namespace, !is_complex(element), is_held)
        });
        roots
    }
}

fn redirect(tag: &mut Tag, kind: Kind, from: &Name, to: &Name) {
    let attribute = if kind == Kind::Type { "base" } else { "ref" };
    if kind == Kind::Type || Kind::of(tag) == Some(kind) {
        let own = tag.references.iter_mut().filter(|(name, target)| *name == attribute && target == from);
        own.for_each(|(_, target)| *target = to.clone());
    }
    for child in tag.children.iter_mut().filter(|child| child.kind != "element") {
        redirect(child, kind, from, to);
    }
}
